//! A view as it might look elsewhere on a desk: at another distance, rolled, and in other light.

use crate::frame::{Image, View};
use fastrand::Rng;

/// `None` if nothing is left of the object.
pub(super) fn perturbed(view: &View, seed: u64) -> Option<View> {
    let mut rng = Rng::with_seed(seed).fork();
    let mut within = |limit: f32| limit * (2.0 * rng.f32() - 1.0);
    let distance_factor = (0.1 + within(0.3)).exp();
    let (sin, cos) = within(0.25).sin_cos();
    let exposure = within(0.3);
    let gains = [0; 3].map(|_| (exposure + within(0.05)).exp());
    let shading = [within(0.2), within(0.2)];

    let depth_m = view.median_depth_m()?;
    let [width, height] = view.mask().size().map(|side| side as f32);
    let turned = [width * cos + height * sin.abs(), height * cos + width * sin.abs()];
    let size = turned.map(|side| (side / distance_factor) as usize + 2);
    let offset = |at: usize, axis: usize| (at as f32 + 0.5 - size[axis] as f32 / 2.0) * distance_factor;
    let source = |x: usize, y: usize, [shift_x, shift_y]: [f32; 2]| {
        let (dx, dy) = (offset(x, 0) + shift_x, offset(y, 1) + shift_y);
        let (x, y) = (width / 2.0 + cos * dx - sin * dy, height / 2.0 + sin * dx + cos * dy);
        ((0.0..width).contains(&x) && (0.0..height).contains(&y)).then_some((x as usize, y as usize))
    };
    let on_object = |x: usize, y: usize, shift: [f32; 2]| source(x, y, shift).filter(|&at| view.mask()[at]);

    let mask = Image::from_fn(size[0], size[1], |x, y| on_object(x, y, [0.0; 2]).is_some());
    let rgb = Image::from_fn(size[0], size[1], |x, y| {
        let reach = 0.3 * distance_factor;
        let shifts = [[0.0, 0.0], [-reach, -reach], [reach, -reach], [-reach, reach], [reach, reach]];
        let (mut sum, mut count) = ([0.0; 3], 1e-6);
        for at in shifts.into_iter().filter_map(|shift| on_object(x, y, shift)) {
            (0..3).for_each(|channel| sum[channel] += f32::from(view.rgb()[at][channel]));
            count += 1.0;
        }
        let light = 1.0 + 2.0 * (shading[0] * offset(x, 0) / width + shading[1] * offset(y, 1) / height);
        std::array::from_fn(|channel| {
            (sum[channel] / count * gains[channel] * light + 0.5 + within(1.5)) as u8
        })
    });
    let unit_m = view.intrinsics().depth_unit_m;
    let depth = Image::from_fn(size[0], size[1], |x, y| {
        source(x, y, [0.0; 2]).and_then(|(x, y)| view.point(x, y)).map_or(0, |point| {
            let z_m = point.z + (distance_factor - 1.0) * depth_m;
            // A Kinect's error grows with the square of the distance.
            ((z_m + within(0.0016) * z_m * z_m) / unit_m).round() as u16
        })
    });
    let bbox = view.bbox_px();
    let origin_px = [
        (bbox.x + bbox.width / 2).saturating_sub(size[0] / 2),
        (bbox.y + bbox.height / 2).saturating_sub(size[1] / 2),
    ];
    View::new(rgb, depth, mask, origin_px, *view.intrinsics()).ok()
}
