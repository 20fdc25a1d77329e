//! Pictures as replies.

use axum::body::Bytes;
use axum::http::header;
use axum::response::IntoResponse;

use super::problem::Problem;
use crate::formats::png;
use crate::frame::{Frame, Image, RgbImage, View};

/// The latest JPEG of each kind, with its frame. However many watch, a frame is encoded once, and never if none does.
pub(super) type JpegCache = [tokio::sync::Mutex<Option<(u64, Bytes)>>; 2];

/// Bytes of the stated type.
#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes replies")]
pub(super) struct Binary(Vec<u8>);

pub(super) fn png(bytes: Vec<u8>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "image/png")], bytes)
}

/// All but the object is transparent.
pub(super) fn cutout(view: &View) -> impl IntoResponse + use<> {
    let pixel = |x: usize, y: usize| match view.rgb()[(x, y)] {
        [red, green, blue] if view.mask()[(x, y)] => [red, green, blue, u8::MAX],
        _ => [0; 4],
    };
    png(png::encode_rgba(&Image::from_fn(view.mask().width(), view.mask().height(), pixel)))
}

pub(super) fn jpeg(rgb: &RgbImage) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    let encoder = jpeg_encoder::Encoder::new(&mut bytes, 85);
    encoder
        .encode(
            rgb.pixels().as_flattened(),
            rgb.width() as u16,
            rgb.height() as u16,
            jpeg_encoder::ColorType::Rgb,
        )
        .map_err(Problem::unavailable)?;
    Ok(bytes)
}

/// Near is yellow, far is dark blue, and no reading is black. The scale is fixed, so that it does not flicker.
pub(super) fn depth_in_colour(frame: &Frame) -> RgbImage {
    const RAMP: [[f32; 3]; 5] = [
        [255.0, 240.0, 120.0],
        [245.0, 130.0, 50.0],
        [200.0, 50.0, 110.0],
        [70.0, 90.0, 200.0],
        [20.0, 30.0, 70.0],
    ];
    const NEAREST_M: f32 = 0.35;
    let colour = |step: usize| {
        let place = step as f32 / 256.0 * (RAMP.len() - 1) as f32;
        let (from, to) = (RAMP[place as usize], RAMP[place as usize + 1]);
        [0, 1, 2].map(|channel| (from[channel] + (to[channel] - from[channel]) * place.fract()) as u8)
    };
    let colours: [[u8; 3]; 256] = std::array::from_fn(colour);
    let nearest = NEAREST_M / frame.intrinsics().depth_unit_m;
    frame.depth().map(|&depth| {
        if depth == 0 {
            [0; 3]
        } else {
            colours[usize::from((300.0 * (1.0 - nearest / f32::from(depth))) as u8)]
        }
    })
}
