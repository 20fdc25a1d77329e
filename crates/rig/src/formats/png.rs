//! Colour, depth, masks and labels as PNG.

use std::io::Cursor;

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, ExtendedColorType, ImageEncoder, ImageError, ImageFormat, ImageReader, Limits};

use super::Fault;
use whatsit_core::frame::{DepthImage, Image, LabelImage, Mask, RgbImage};

/// No depth camera comes near this, and it bounds what a small file can make us allocate.
pub const MAX_SIDE_PX: u32 = 8192;

fn decode(bytes: &[u8]) -> Result<DynamicImage, Fault> {
    let mut limits = Limits::default();
    (limits.max_image_width, limits.max_image_height) = (Some(MAX_SIDE_PX), Some(MAX_SIDE_PX));
    let mut reader = ImageReader::with_format(Cursor::new(bytes), ImageFormat::Png).with_guessed_format()?;
    reader.limits(limits);
    reader.decode().map_err(|error| match error {
        ImageError::Limits(_) => Fault::ImageTooLarge,
        other => other.into(),
    })
}

fn grid<T>((width, height): (u32, u32), pixels: Vec<T>) -> Image<T> {
    Image::new(width as usize, height as usize, pixels)
}

/// Reads a PNG or a JPEG, in colour or grey. A depth image is refused.
pub fn decode_rgb(bytes: &[u8]) -> Result<RgbImage, Fault> {
    match decode(bytes)? {
        DynamicImage::ImageLuma16(_) => Err(Fault::DepthAsColour),
        image => {
            let rgb = image.into_rgb8();
            Ok(grid(rgb.dimensions(), rgb.as_chunks().0.to_vec()))
        }
    }
}

/// Reads a PNG of one 16-bit channel.
pub fn decode_depth(bytes: &[u8]) -> Result<DepthImage, Fault> {
    match decode(bytes)? {
        DynamicImage::ImageLuma16(depth) => Ok(grid(depth.dimensions(), depth.into_raw())),
        other => {
            let channels = other.color().channel_count();
            Err(Fault::DepthFormat { channels, bits: other.color().bits_per_pixel() / u16::from(channels) })
        }
    }
}

/// Every pixel that is not black belongs to the object.
pub fn decode_mask(bytes: &[u8]) -> Result<Mask, Fault> {
    Ok(decode_labels(bytes)?.map(|&label| label != 0))
}

/// Reads a picture whose values are labels, with 0 for none.
pub fn decode_labels(bytes: &[u8]) -> Result<LabelImage, Fault> {
    Ok(match decode(bytes)? {
        DynamicImage::ImageLuma16(labels) => grid(labels.dimensions(), labels.into_raw()),
        other => {
            let labels = other.into_luma8();
            grid(labels.dimensions(), labels.iter().map(|&label| label.into()).collect())
        }
    })
}

fn encode<T: bytemuck::Pod>(image: &Image<T>, colour: ExtendedColorType) -> Vec<u8> {
    let mut bytes = Vec::new();
    PngEncoder::new_with_quality(&mut bytes, CompressionType::Fast, FilterType::Adaptive)
        .write_image(
            bytemuck::cast_slice(image.pixels()),
            image.width() as u32,
            image.height() as u32,
            colour,
        )
        .expect("an image is never empty, and memory takes any write");
    bytes
}

/// As an 8-bit PNG.
pub fn encode_rgb(rgb: &RgbImage) -> Vec<u8> {
    encode(rgb, ExtendedColorType::Rgb8)
}

/// As an 8-bit PNG with transparency.
pub fn encode_rgba(rgba: &Image<[u8; 4]>) -> Vec<u8> {
    encode(rgba, ExtendedColorType::Rgba8)
}

/// As a 16-bit grey PNG.
pub fn encode_depth(depth: &DepthImage) -> Vec<u8> {
    encode(depth, ExtendedColorType::L16)
}

/// As a black and white PNG.
pub fn encode_mask(mask: &Mask) -> Vec<u8> {
    encode(&mask.map(|&set| if set { u8::MAX } else { 0 }), ExtendedColorType::L8)
}

/// Eight bits a pixel, or sixteen if there are more than 255 objects.
pub fn encode_labels(labels: &LabelImage) -> Vec<u8> {
    if labels.pixels().iter().all(|&label| label <= 255) {
        encode(&labels.map(|&label| label as u8), ExtendedColorType::L8)
    } else {
        encode(labels, ExtendedColorType::L16)
    }
}
