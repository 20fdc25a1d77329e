//! Calls the peers: PCL, VLFeat, SPAMS, CVXPY and PyTorch.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use npyz::WriterBuilder;
use serde_json::Value;
use whatsit::describe::{SPIN_RADIUS_M, SpinPoints};
use whatsit::formats::png;
use whatsit::frame::{Image, Intrinsics, View};
use whatsit::sparse::{Dictionary, Hinge};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Peers {
    pub scratch: tempfile::TempDir,
}

/// Runs a program and reads the line of JSON that it prints.
fn report(command: &mut Command) -> Result<Value> {
    // These are for old builds of OpenBLAS, and slow current ones.
    let output = command
        .env_remove("OPENBLAS_CORETYPE")
        .env_remove("OPENBLAS_L2_SIZE")
        .output()
        .with_context(|| format!("{command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}

pub fn number(report: &Value, key: &str) -> Result<f64> {
    report[key].as_f64().with_context(|| format!("{key} is not in {report}"))
}

/// From vectors that lie one after another to NumPy's order, in which each is a column.
fn as_columns(vectors: &[f32], dimension: usize) -> impl Iterator<Item = f32> {
    (0..dimension).flat_map(move |row| vectors[row..].iter().step_by(dimension).copied())
}

impl Peers {
    pub fn set_up() -> Result<Self> {
        ensure!(
            Command::new(format!("{ROOT}/benches/peers/setup.sh")).status()?.success(),
            "the peers could not be set up"
        );
        Ok(Self { scratch: tempfile::tempdir()? })
    }

    pub fn python(&self, script: &str, arguments: &[&dyn AsRef<std::ffi::OsStr>]) -> Result<Value> {
        report(
            Command::new(format!("{ROOT}/target/peers/venv/bin/python"))
                .arg(format!("{ROOT}/benches/peers/{script}"))
                .args(arguments),
        )
    }

    pub fn pcl(&self, method: &str, out: &Path, camera: &Intrinsics, depths: &[PathBuf]) -> Result<Value> {
        let lens = [camera.fx, camera.cx, camera.cy].map(|value| value.to_string());
        report(
            Command::new(format!("{ROOT}/target/peers/pcl_tabletop"))
                .arg(method)
                .arg(out)
                .args(lens)
                .args(depths),
        )
    }

    /// For each pixel of a view, PCL's normal and both curvatures, or NaN.
    pub fn pcl_surface(&self, view: &View) -> Result<Vec<[f32; 5]>> {
        let (bbox, path) = (view.bbox_px(), self.scratch.path().join("view.png"));
        let depth = Image::from_fn(bbox.width, bbox.height, |x, y| {
            view.point(x, y).map_or(0, |point| (1000.0 * point.z).round() as u16)
        });
        std::fs::write(&path, png::encode_depth(&depth))?;
        let camera = Intrinsics {
            cx: view.intrinsics().cx - bbox.x as f32,
            cy: view.intrinsics().cy - bbox.y as f32,
            ..*view.intrinsics()
        };
        self.pcl("surface", self.scratch.path(), &camera, std::slice::from_ref(&path))?;
        Ok(bytemuck::pod_collect_to_vec(&std::fs::read(path.with_extension("f32"))?))
    }

    /// PCL's spin images, one after another, and its time for a view.
    pub fn pcl_spin_images(&self, views: &[SpinPoints]) -> Result<(Vec<f32>, f64)> {
        let values = |SpinPoints { about, support }: &SpinPoints| {
            let vectors = about.iter().flat_map(|(point, normal)| [point, normal]).chain(support);
            [about.len() as f32].into_iter().chain(vectors.flatten().copied()).collect()
        };
        self.local_features("spin", SPIN_RADIUS_M, views.iter().map(values))
    }

    /// VLFeat's descriptors of pictures of one width, one after another, and its time for a picture.
    pub fn vlfeat_sift(&self, pictures: &[Image<f32>]) -> Result<(Vec<f32>, f64)> {
        self.local_features(
            "sift",
            pictures[0].width() as f32,
            pictures.iter().map(|grey| grey.pixels().to_vec()),
        )
    }

    fn local_features(
        &self,
        kind: &str,
        size: f32,
        inputs: impl Iterator<Item = Vec<f32>>,
    ) -> Result<(Vec<f32>, f64)> {
        let mut paths = Vec::new();
        for (index, values) in inputs.enumerate() {
            paths.push(self.scratch.path().join(index.to_string()));
            std::fs::write(&paths[index], bytemuck::cast_slice(&values))?;
        }
        let program = format!("{ROOT}/target/peers/local_features");
        let report = report(Command::new(program).args([kind, &size.to_string()]).args(&paths))?;
        let outputs: Vec<_> =
            paths.iter().map(|path| std::fs::read(path.with_extension("out"))).collect::<Result<_, _>>()?;
        Ok((bytemuck::pod_collect_to_vec(&outputs.concat()), number(&report, "ms")?))
    }

    /// The least objective that CVXPY finds, and its solver's time.
    pub fn cvxpy_solve(&self, Hinge { rows, sides, lambda, group_length }: &Hinge) -> Result<(f64, f64)> {
        let rows = self.save("rows.npy", &[sides.len(), rows.len() / sides.len()], rows.iter().copied())?;
        let signs = self.save("signs.npy", &[sides.len()], sides.iter().map(|side| side.sign() as f32))?;
        let report =
            self.python("cvxpy_peer.py", &[&rows, &signs, &lambda.to_string(), &group_length.to_string()])?;
        Ok((number(&report, "objective")?, number(&report, "ms")?))
    }

    /// SPAMS's dictionary for some square matrices of signals, and its report.
    pub fn spams_train(&self, views: &[&[f32]], atoms: usize) -> Result<(Dictionary, Value)> {
        let (n, out) = (views[0].len().isqrt(), self.scratch.path().join("dictionary.npy"));
        let report =
            self.python("spams_peer.py", &[&"train", &self.save_signals(views)?, &atoms.to_string(), &out])?;
        Ok((Dictionary::new(n, as_columns(&load::<f32>(&out)?, atoms).collect()), report))
    }

    /// SPAMS's loss of each view under each dictionary, and its time for a view.
    pub fn spams_match(
        &self,
        views: &[&[f32]],
        dictionaries: &[&Dictionary],
    ) -> Result<(Vec<Vec<f64>>, f64)> {
        let (n, atoms, out) = (
            dictionaries[0].dimension(),
            dictionaries[0].atom_count(),
            self.scratch.path().join("losses.npy"),
        );
        let values = dictionaries.iter().flat_map(|dictionary| as_columns(dictionary.values(), n));
        let dictionaries_path = self.save("dictionaries.npy", &[dictionaries.len(), n, atoms], values)?;
        let report =
            self.python("spams_peer.py", &[&"match", &self.save_signals(views)?, &dictionaries_path, &out])?;
        Ok((
            load::<f64>(&out)?.chunks(dictionaries.len()).map(<[f64]>::to_vec).collect(),
            number(&report, "ms_per_view")?,
        ))
    }

    /// PyTorch's embedding of each picture, and its time for one.
    pub fn torch_embed(&self, pictures: &[Image<[f32; 3]>]) -> Result<(Vec<Vec<f32>>, [f64; 2])> {
        let (side, out) = (pictures[0].width(), self.scratch.path().join("embeddings.npy"));
        let values = pictures.iter().flat_map(|picture| picture.pixels().as_flattened()).copied();
        let report = self.python(
            "torch_peer.py",
            &[&self.save("pictures.npy", &[pictures.len(), side, side, 3], values)?, &out],
        )?;
        let embeddings = load::<f32>(&out)?;
        Ok((
            embeddings.chunks(embeddings.len() / pictures.len()).map(<[f32]>::to_vec).collect(),
            [number(&report, "torch_ms")?, number(&report, "onnx_ms")?],
        ))
    }

    fn save_signals(&self, views: &[&[f32]]) -> Result<PathBuf> {
        let n = views[0].len().isqrt();
        self.save("signals.npy", &[views.len(), n, n], views.iter().flat_map(|view| as_columns(view, n)))
    }

    fn save(&self, name: &str, shape: &[usize], values: impl Iterator<Item = f32>) -> Result<PathBuf> {
        let (path, shape) =
            (self.scratch.path().join(name), shape.iter().map(|&side| side as u64).collect::<Vec<_>>());
        let mut file = npyz::WriteOptions::new()
            .default_dtype()
            .shape(&shape)
            .writer(std::io::BufWriter::new(File::create(&path)?))
            .begin_nd()?;
        file.extend(values)?;
        file.finish()?;
        Ok(path)
    }
}

fn load<T: npyz::Deserialize>(path: &Path) -> Result<Vec<T>> {
    Ok(npyz::NpyFile::new(std::io::BufReader::new(File::open(path)?))?.into_vec()?)
}
