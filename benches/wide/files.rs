//! Reading each format, and captures, exports and `eval`.

use std::fmt::Write;
use std::fs;

use whatsit::formats::{self, ply, png};
use whatsit::frame::Vec3;

use crate::bench::Bench;
use crate::{ms, once_ms, stock};

fn reading(size_px: [usize; 2]) -> Vec<(&'static str, f64)> {
    let (bench, scene) = (Bench::new(), stock::table(5, 0.0).with_lens(size_px, 0.72 * size_px[0] as f32));
    ["png", "jpeg"].iter().for_each(|name| stock::record(&bench, name, [scene.clone()]));
    let frame = scene.shoot(9000).frame;
    let ([width, height], mut jpeg) = (size_px, Vec::new());
    jpeg_encoder::Encoder::new(&mut jpeg, 92)
        .encode(
            frame.rgb().pixels().as_flattened(),
            width as u16,
            height as u16,
            jpeg_encoder::ColorType::Rgb,
        )
        .unwrap();
    fs::remove_file(bench.path("jpeg/rgb/0.png")).unwrap();
    let points: Vec<_> = frame
        .bounds()
        .pixels()
        .map(|at| (frame.point(at).unwrap_or(Vec3::repeat(f32::NAN)), None, frame.rgb()[at]))
        .collect();
    let records: Vec<[f32; 4]> = points
        .iter()
        .map(|&(point, _, [r, g, b])| [point.x, point.y, point.z, f32::from_le_bytes([b, g, r, 0])])
        .collect();
    let header = |data: &str| {
        format!("FIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F F\nWIDTH {width}\nHEIGHT {height}\nDATA {data}\n")
    };
    let mut text = header("ascii");
    records.iter().for_each(|[x, y, z, colour]| writeln!(text, "{x} {y} {z} {colour:e}").unwrap());
    let binary = [header("binary").as_bytes(), bytemuck::cast_slice(&records)].concat();
    for (name, bytes) in [
        ("jpeg/rgb/0.jpg", jpeg),
        ("text.pcd", text.into()),
        ("binary.pcd", binary),
        ("loose.ply", ply::encode(&points, &[])),
    ] {
        fs::write(bench.path(name), bytes).unwrap();
    }
    let read = |name: &str| ms(|| formats::scan_frames(&bench.path(name)).unwrap()[0].load().unwrap());
    vec![
        ("Reading PNG", read("png")),
        ("Reading JPEG with PNG depth", read("jpeg")),
        ("Reading a binary PCD", read("binary.pcd")),
        ("Reading an ASCII PCD", read("text.pcd")),
        ("Reading a loose PLY", read("loose.ply")),
        ("Writing PNG", ms(|| (png::encode_rgb(frame.rgb()), png::encode_depth(frame.depth())))),
        ("Writing PLY", ms(|| ply::encode(&points, &[]))),
    ]
}

fn datasets(scale: usize) -> Vec<(&'static str, f64)> {
    let (bench, data, views) = (Bench::new(), stock::library(100 * scale), (12 * scale).to_string());
    bench.configure("[camera]\nsource = 'sim'\nsim.on_platter = 'a new thing'\nsim.offset_m = [0.02, 0]\n[turntable]\ndegrees_per_second = 720");
    let time = |arguments: &[&str]| once_ms(|| bench.json(arguments));
    let eval = |method: &str| {
        time(&["eval", "taught", "--protocol", "random-views", "--trials", "1", "--method", method])
    };
    vec![
        ("`capture` of 12 views, with an instant motor", time(&["capture", "it", "--views", &views])),
        ("Their export for BOP, with the mesh", time(&["dataset", "export", "bop", "--format", "bop"])),
        ("Their export for COCO", time(&["dataset", "export", "coco", "--format", "coco"])),
        (
            "Washington export of 100 objects",
            time(&["--data", &data, "dataset", "export", "taught", "--format", "washington"]),
        ),
        ("`eval` of `fused` on that", eval("fused")),
        ("`eval` of `covariance` on that", eval("covariance")),
        ("`teach` of that", time(&["teach", "taught"])),
    ]
}

pub fn run() {
    crate::table(&["One frame; ms", "640×480", "1280×720"], &[[640, 480], [1280, 720]].map(reading));
    crate::table(&["Datasets; ms", "As named", "Ten times"], &[1, 10].map(datasets));
}
