use anyhow::Context as _;
use serde_json::Value;

use super::Context;
use super::client::Daemon;
use super::output::{counted, table};

pub(super) fn run(context: &Context) -> anyhow::Result<()> {
    let daemon = Daemon::of(&context.store()?, &context.config).with_context(|| {
        format!("no daemon runs on {}; `whatsit serve` starts one", context.config.data_folder().display())
    })?;
    let status = daemon.get("status")?;
    let text = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    let row = |part: &str, what: String| {
        let remark = status[part]["reason"].as_str().or(status[part]["hint"].as_str());
        let state = text(&status[part]["state"]).replace('_', " ");
        [part.into(), what, remark.map_or(state.clone(), |remark| format!("{state}: {remark}"))]
    };
    let objects = counted(status["library"]["objects"].as_u64().unwrap_or(0) as usize, "object");
    let rate = format!("{:.0} a second", status["frames_per_second"].as_f64().unwrap_or(0.0));
    let counts = format!("{} processed, {} dropped", status["frames_processed"], status["frames_dropped"]);
    let rows = [
        row("camera", text(&status["camera"]["source"])),
        ["frames".into(), rate, counts],
        row("turntable", text(&status["turntable"]["kind"])),
        row("library", format!("{objects}, {}", text(&status["library"]["method"]))),
        row("model", text(&status["model"]["name"])),
    ];
    let fleet = &status["fleet"];
    let counts = format!(
        "{} unsent, {} clashes, answered by the {}",
        fleet["pending"],
        fleet["clashes"],
        text(&fleet["answered_by"])
    );
    let fleet = fleet.is_object().then(|| row("fleet", format!("{}: {counts}", text(&fleet["station"]))));
    Ok(context.output.either(&status, table(["PART", "WHAT", "STATE"], rows.into_iter().chain(fleet)))?)
}
