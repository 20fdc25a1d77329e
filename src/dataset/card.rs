//! The data card: what a reader has to know of a dataset.

use std::collections::BTreeSet;

use super::{Entry, Format, Options, Subject, Summary};

pub(super) fn text(options: Options, subjects: &[Subject], summary: &Summary) -> String {
    let passes = || subjects.iter().flat_map(|subject| &subject.passes);
    let cameras: BTreeSet<String> = passes()
        .map(|pass| match &pass.device {
            Some(device) => literal(&device.model),
            None if pass.source == "sim" => "a simulator".into(),
            // The name of a recording is a path, which is not for publishing.
            None => "a recording".into(),
        })
        .collect();
    let cameras = if cameras.is_empty() { "not recorded".into() } else { Vec::from_iter(cameras).join(", ") };
    let layout = match options.format {
        Format::Washington => {
            "The layout of the Washington RGB-D Object Dataset. Videos 1, 2 and 4 look down at about 30°, 45° and 60°. \
             Each folder's `views.json` has the object's name, and each view's intrinsics, depth unit, angle and pose (in metres)."
        }
        Format::Bop => {
            "The BOP format, in millimetres, with one scene for each object. `objects.json` names the ids. Poses are fitted to \
             the views, and meshes are fused from them: what no view shows, such as the underside, is only closed off."
        }
        Format::Coco => {
            "COCO: `annotations.json` and `images/`, with run-length masks and one category for each object."
        }
    };
    let background = if options.blank_background { "blanked" } else { "as the camera saw it" };
    let row = |Entry { name, category, label, views, elevations_deg }: &Entry| {
        let elevations: Vec<String> =
            elevations_deg.iter().map(|elevation_deg| format!("{elevation_deg}°")).collect();
        format!(
            "| {} | {} | {} | {views} | {} |\n",
            literal(label),
            literal(name),
            literal(category.as_deref().unwrap_or("")),
            elevations.join(", ")
        )
    };
    format!(
        "# RGB-D objects\n\n{layout}\n\n\
         - Objects: {}. Views: {}.\n- Cameras: {cameras}.\n\
         - The masks were made by a program (whatsit {}), from depth and colour. The background is {background}.\n\
         - `sha256sum -c SHA256SUMS` checks the files.\n- Licence: not stated. The publisher should add one.\n{}\n\
         | Label | Name | Category | Views | Camera elevations |\n|---|---|---|--:|---|\n{}",
        summary.objects.len(),
        summary.objects.iter().map(|entry| entry.views).sum::<usize>(),
        env!("CARGO_PKG_VERSION"),
        summary.warnings.iter().map(|warning| format!("- {}.\n", literal(warning))).collect::<String>(),
        summary.objects.iter().map(row).collect::<String>(),
    )
}

/// Text that Markdown shows as it is.
fn literal(text: &str) -> String {
    text.chars()
        .flat_map(|letter| "\\`*_[]<>|&~$".contains(letter).then_some('\\').into_iter().chain([letter]))
        .collect()
}
