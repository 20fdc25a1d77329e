// The Stations page: who shares this library, and where their changes have clashed.

import { button } from "./actions.js";
import { call } from "./api.js";
import { card, emptyState, heading, html, link, listIn, setText, table } from "./dom.js";
import { pager } from "./pager.js";
import { daemon, poll, watchStatus } from "./poll.js";
import { placeOf } from "./tile.js";
import { count, dotted, sentence, timeInWords } from "./words.js";

/** @import {Clash, Station} from "./types.js" */

const ROWS_A_PAGE = 50;
const PERIOD_MS = 3000;
const TONES = { connected: "good", connecting: "warn", offline: "bad" };

/** @param {Station} station */
function stationRow({ name, role, online, last_seen, version, objects, has_model }) {
  const isThisOne = name === daemon.status?.fleet?.station;
  return html(
    "tr",
    {},
    html("td", {}, html("strong", {}, name), isThisOne && html("p", "quiet", "this station")),
    html("td", "tight", role),
    html(
      "td",
      {},
      online ? html("span", "light good", "online") : html("span", "light", `last seen ${timeInWords(last_seen)}`),
    ),
    html("td", "tight", objects.toLocaleString()),
    html("td", "tight", has_model ? "yes" : "no"),
    html("td", "tight", version),
  );
}

/** @param {Clash} clash */
function clashRow({ object, name, notes }) {
  return html(
    "li",
    {},
    html("div", {}, link(name, placeOf({ id: object })), ...notes.map((note) => html("p", "quiet", note))),
    button("Mark as seen", () => call("DELETE", `fleet/clashes/${object}`)),
  );
}

/** @param {AbortSignal} signal */
export function stationsPage(signal) {
  const [state, problem] = [html("p"), html("p", "note warn")];
  const [stations, clashes] = [html("tbody"), html("ul", "rows")];
  const [showStations, showClashes] = [listIn(stations, stationRow), listIn(clashes, clashRow)];
  const sheet = table(["Name", "Role", "State", "Objects", "Model", "Version"], stations);
  const clashCard = card(
    "Clashes",
    html("p", "quiet", "Two stations changed these at once. Check how each came out."),
    clashes,
  );
  sheet.hidden = clashCard.hidden = true;
  const pages = pager("fleet", "stations", ROWS_A_PAGE);
  const alone = emptyState("This station works alone", "The config’s [fleet] table joins it to others.");
  const nobody = emptyState("No station has been heard from", "They are listed here once they reach the same server.");

  watchStatus(signal, ({ fleet }) => {
    alone.hidden = Boolean(fleet);
    if (!fleet) return;
    state.className = `light ${TONES[fleet.state]}`;
    const answers = fleet.answered_by === "workers" ? "workers recognise for it" : "it recognises by itself";
    const pending = fleet.pending > 0 && `changes to ${count(fleet.pending, "object")} wait to be sent`;
    setText(state, dotted(`${fleet.station} is ${fleet.state}`, answers, pending));
    setText(problem, fleet.reason === null ? "" : sentence(fleet.reason));
  });
  poll(signal, PERIOD_MS, async () => {
    if (!daemon.status?.fleet) return;
    const reply = await pages.load();
    showStations(reply.stations);
    showClashes(reply.clashes);
    sheet.hidden = reply.stations.length === 0;
    nobody.hidden = !sheet.hidden;
    clashCard.hidden = reply.clashes.length === 0;
  });
  return [heading("Stations", state), problem, clashCard, sheet, alone, nobody, pages.element];
}
