// The Live page: the picture, what is on the table, and what is to be ignored.

import { button } from "./actions.js";
import { call } from "./api.js";
import { card, choice, fill, html, listIn, setText } from "./dom.js";
import { colourOf } from "./overlay.js";
import { daemon, watchStatus } from "./poll.js";
import { stage } from "./stage.js";
import { detailsOf, trackPanel } from "./track.js";
import { count, dotted, sentence, titleOf } from "./words.js";
import { workspaceEditor } from "./workspace.js";

/** @import {Picture, Tracked} from "./types.js" */

/** @param {Picture | null} picture */
function adviceFor(picture) {
  if (picture === null) return "Objects are listed here once the camera sees them.";
  const { objects, surface_found } = picture.scene;
  if (!surface_found) {
    const listed = objects.length > 0 ? " The list shows what was last seen." : "";
    return `No surface was found, so nothing can be seen.${listed} Aim the camera at a table, from 0.5 to 1.5 m away.`;
  }
  if (objects.length === 0)
    return `Nothing is ${picture.workspace_px ? "in the workspace" : "here"}. Put something down.`;
  return objects.some((object) => object.name === null)
    ? "Click an unknown thing, here or in the picture, to give it a name."
    : "Click a thing to confirm or correct its name.";
}

/** @param {AbortSignal} signal */
export function livePage(signal) {
  /** @type {Picture | null} */
  let picture = null;
  let lastFrame = 0;
  /** @type {ReturnType<typeof trackPanel> | null} */
  let selection = null;

  const panel = html("div", "slot");
  const advice = html("p", "quiet");
  const tracks = html("ul", { className: "tracks", ariaLabel: "On the table" });
  const showTracks = listIn(tracks, trackRow, (object) => object.track);

  const view = stage(signal, (latest) => {
    // A daemon that has started again gives the same numbers to other tracks.
    if (selection && latest && latest.scene.frame < lastFrame) select(undefined);
    lastFrame = latest?.scene.frame ?? lastFrame;
    picture = latest;
    const objects = latest?.scene.objects ?? [];
    showTracks([...objects].sort((one, other) => one.track - other.track));
    setText(advice, adviceFor(latest));
    advice.className = latest?.scene.surface_found === false ? "note warn" : "quiet";
    selection?.update(objects.find((object) => object.track === view.options.selected));
    draw.disabled = background.disabled = latest === null;
    forget.hidden = !latest?.workspace_px;
  });
  view.canvas.onclick = (event) => select(view.objectAt(event));
  view.canvas.onpointermove = (event) => view.canvas.classList.toggle("pointing", view.objectAt(event) !== undefined);

  /** @param {Tracked} object */
  function trackRow(object) {
    const [title, details] = [html("strong"), html("span", "quiet")];
    const pick = html("button", { value: String(object.track), onclick: () => select(object) }, title, details);
    /** @param {Tracked} latest */
    function update(latest) {
      object = latest;
      setText(title, titleOf(object));
      setText(details, detailsOf(object));
      pick.style.setProperty("--track", colourOf(object));
      pick.ariaPressed = String(object.track === view.options.selected);
    }
    return { element: html("li", {}, pick), update };
  }

  /** @param {Tracked | undefined} object */
  function select(object) {
    const opened = object ? trackPanel(object, close) : null;
    function close() {
      // A slow lesson may end after another track has been selected.
      if (selection !== opened) return;
      select(undefined);
      [...tracks.getElementsByTagName("button")].find(({ value }) => value === String(object?.track))?.focus();
    }
    selection = opened;
    view.options.selected = object?.track ?? null;
    fill(panel, selection?.element);
    selection?.focus();
  }

  function editWorkspace() {
    if (picture === null) return;
    select(undefined);
    /** @param {boolean} isEditing */
    function setEditing(isEditing) {
      view.options.showsWorkspace = !isEditing;
      onTable.hidden = ignoring.hidden = isEditing;
    }
    const editor = workspaceEditor(picture, () => {
      editor.surface.remove();
      editor.panel.remove();
      setEditing(false);
      draw.focus();
    });
    setEditing(true);
    view.element.append(editor.surface);
    fill(panel, editor.panel);
    editor.surface.focus();
  }

  const draw = button("Draw the workspace", editWorkspace, { disabled: true });
  const forget = button("Forget the workspace", () => call("DELETE", "workspace"), { hidden: true });
  const background = button("", () => call(daemon.status?.has_background ? "DELETE" : "PUT", "background"));
  const onTable = card("On the table", tracks, advice);
  const ignoring = card(
    "What to ignore",
    html("p", "quiet", "Leave out all that is outside a workspace, or all that is in view now."),
    html("div", "row stretch", draw, forget, background),
  );

  const [camera, warnings] = [html("p", "quiet end"), html("p", "note warn")];
  watchStatus(signal, (status) => {
    const { device, source, state } = status.camera;
    setText(background, status.has_background ? "Forget the background" : "Treat all this as background");
    setText(camera, dotted(device?.model ?? source, state, `${count(status.frames_dropped, "frame")} dropped`));
    setText(warnings, [...(device?.warnings ?? []), status.library.reason ?? []].flat().map(sentence).join(" "));
  });

  const kinds = Object.entries({ colour: "Colour", depth: "Depth" }).map(([kind, label]) => {
    const onchange = () => (view.options.kind = kind);
    return choice(label, html("input", { type: "radio", name: "kind", checked: kind === view.options.kind, onchange }));
  });
  const plane = html("input", { type: "checkbox", onchange: () => (view.options.showsTable = plane.checked) });
  const toolbar = html(
    "div",
    "row",
    html("div", { className: "segments", role: "radiogroup", ariaLabel: "Picture" }, ...kinds),
    choice("Table plane", plane),
    camera,
  );
  return [
    html("h1", "unseen", "Live"),
    html(
      "div",
      "split",
      html("div", "stack", view.element, toolbar, warnings),
      html("div", "stack beside", panel, onTable, ignoring),
    ),
  ];
}
