//! Finds surfaces that run on behind something that hides their middle.

use std::collections::BTreeMap;

use super::grid::Grid;
use super::regions::Regions;
use super::relief::{FLAT, Raised, Relief};

/// The widest thing to look behind.
const WIDEST_M: f32 = 0.16;
/// Normals are taken this many cells back from the outline, where they are sound.
const INSET: usize = 2;

/// Joins two regions when most lines from one to the other, behind a third, meet the same surface again.
pub(super) fn join_across(regions: &mut Regions, relief: &Relief, grid: &Grid) {
    let mut owners = vec![usize::MAX; relief.cells.len()];
    for (owner, region) in regions.0.iter().enumerate() {
        region.members.iter().for_each(|&member| owners[member as usize] = owner);
    }
    let owner_at =
        |cell: usize| owners.get(relief.index[cell] as usize).copied().filter(|&owner| owner != usize::MAX);
    // For each pair of regions: the lines between them, and those on which the surface runs on.
    let mut lines = BTreeMap::<(usize, usize), (u32, u32)>::new();
    for (raised, &owner) in relief.cells.iter().zip(&owners) {
        for step in [1, grid.pitch] {
            if owner_at(raised.cell + step) == Some(owner)
                || owner_at(raised.cell - INSET * step) != Some(owner)
            {
                continue;
            }
            let Some(end) = emerges(raised, step, relief, grid, owner_at) else { continue };
            let ends = (
                relief.at(raised.cell - INSET * step),
                relief.at(end + INSET * step),
                owner_at(end + INSET * step),
            );
            if let (Some(from), Some(to), Some(other)) = ends
                && other != owner
            {
                let counts = lines.entry((owner.min(other), owner.max(other))).or_default();
                counts.0 += 1;
                counts.1 += u32::from(runs_on(from, to));
            }
        }
    }
    let mut hosts: Vec<usize> = (0..regions.0.len()).collect();
    for ((first, second), (all, matching)) in lines {
        let (host, part) = (hosts[first], hosts[second]);
        let smaller = regions.0[host].members.len().min(regions.0[part].members.len());
        if host != part
            && matching >= 4
            && matching as f32 >= 0.5 * all as f32
            && (matching * matching * 10) as usize >= smaller
        {
            regions.join(host, part);
            hosts.iter_mut().filter(|other| **other == part).for_each(|other| *other = host);
        }
    }
}

/// The first cell past the one nearer region that a line from `start` passes behind.
fn emerges(
    start: &Raised,
    step: usize,
    relief: &Relief,
    grid: &Grid,
    owner_at: impl Fn(usize) -> Option<usize>,
) -> Option<usize> {
    let longest = (WIDEST_M / (grid.cell_rad() * start.point.z)) as usize;
    let mut cells = (1..longest)
        .map(|cells| start.cell + cells * step)
        .take_while(|&cell| cell + INSET * step < grid.len());
    let entry = cells.find(|&cell| grid.smooth[cell] > 0.0)?;
    let screen = owner_at(entry).filter(|&screen| owner_at(start.cell) != Some(screen))?;
    let end = cells.find(|&cell| grid.smooth[cell] > 0.0 && owner_at(cell) != Some(screen))?;
    let middle = start.cell + (end - start.cell) / step / 2 * step;
    let behind = (grid.smooth[start.cell] + grid.smooth[end]) / 2.0;
    (relief.index[end] != FLAT && grid.smooth[middle] > 1.01 * behind).then_some(end)
}

fn runs_on(from: &Raised, to: &Raised) -> bool {
    let (across, normal) = (to.point - from.point, (from.normal + to.normal) / 2.0);
    from.normal.dot(&to.normal) > 0.85 && normal.dot(&across).abs() < 0.003 + 0.12 * across.norm()
}
