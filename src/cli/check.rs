use clap::Args;

use super::Context;
use super::output::counted;

#[derive(Args)]
pub(super) struct Arguments {
    /// Move damaged views to the trash folder
    #[arg(long)]
    repair: bool,
}

pub(super) fn run(context: &Context, Arguments { repair }: &Arguments) -> anyhow::Result<()> {
    let (output, store) = (&context.output, context.store()?);
    let mut findings = store.check(output)?;
    if *repair && !findings.damaged.is_empty() {
        findings.faults.iter().for_each(|fault| output.warn(fault));
        for (id, keys) in &findings.damaged {
            output.note(format_args!(
                "{} set aside in {}",
                counted(keys.len(), "view"),
                store.remove_views(*id, keys)?.display()
            ));
        }
        findings = store.check(output)?;
    }
    output.end_stage();
    let summary = format!(
        "{} with {}: {}",
        counted(findings.objects, "object"),
        counted(findings.views, "view"),
        counted(findings.faults.len(), "fault")
    );
    let lines = findings
        .notes
        .iter()
        .map(|note| format!("note: {note}"))
        .chain(findings.faults.iter().map(|fault| format!("fault: {fault}")));
    output.either(&findings, lines.chain([summary]).collect::<Vec<_>>().join("\n"))?;
    let advice = if findings.damaged.is_empty() {
        ""
    } else {
        "; teaching a damaged view again mends it, and --repair sets it aside"
    };
    anyhow::ensure!(findings.faults.is_empty(), "the data folder has faults{advice}");
    Ok(())
}
