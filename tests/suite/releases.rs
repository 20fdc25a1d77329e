//! Packs and fleets from a release whose `fused` has other descriptors.

use std::collections::BTreeSet;
use std::fs;
use std::sync::Arc;

use serde_json::json;
use whatsit::frame::View;
use whatsit::library::{Adoption, Library, Pack, Store};
use whatsit::methods::{Fused, Method};
use whatsit::pipeline::classify_view;
use whatsit::sim::show;
use whatsit::sparse::Dictionary;

use crate::bench::{Bench, fixture, names};
use crate::rig::object;

/// A pack without views, as 0.2.0 wrote it.
const RELEASED: &str = "format-1/data/objects/b0f88b47-f836-4b6e-a140-393e2d9a2e1d/pack-9983f98a-3201-4ca8-8ff6-68ecdda505ae.safetensors";

/// Gives `fused` a version and a layout that this build has never heard of.
pub fn make_foreign(pack: &mut Pack) {
    pack.header.methods.insert("fused".into(), "fused-of-another-release".into());
    let trained = [("other block", Dictionary::new(3, vec![0.1, 0.2, 0.3]))].into_iter().collect();
    pack.dictionaries.insert("fused".into(), trained);
}

fn read(path: impl AsRef<std::path::Path>) -> Pack {
    Pack::from_bytes(&fs::read(path).unwrap()).unwrap()
}

fn export(bench: &Bench, flags: &[&str]) -> Pack {
    let written = bench.json(&[&["objects", "export", "tea box", "--out", "packs"], flags].concat());
    read(bench.path(written[0]["path"].as_str().unwrap()))
}

fn import(bench: &Bench, pack: &Pack) -> serde_json::Value {
    fs::write(bench.path("in.safetensors"), pack.to_bytes()).unwrap();
    bench.json(&["objects", "import", "in.safetensors"]).remove(0)
}

#[test]
fn a_released_pack_without_views_is_imported_and_exported_whole() {
    let bench = Bench::new();
    let imported = bench.json(&["objects", "import", &fixture(RELEASED)]).remove(0);
    let is_named = names(&bench.json(&["classify", &fixture("tea-box/rgb/0.png")])[0]) == ["tea box"];
    assert!(imported["outcome"] == "added" && imported["needs_views"] != is_named, "{imported}");
    assert_eq!(export(&bench, &["--no-views"]), read(fixture(RELEASED)));
}

#[test]
fn a_foreign_pack_is_kept_and_says_that_it_waits_for_its_views() {
    let (home, frame) = (Bench::taught(), fixture("tea-box/rgb/0.png"));
    let (mut bare, mut whole) = (export(&home, &["--no-views"]), export(&home, &[]));
    make_foreign(&mut bare);
    make_foreign(&mut whole);
    // A fleet's packs have one method alone.
    let mut single = bare.clone();
    single.header.methods.remove("covariance");
    single.dictionaries.remove("covariance");
    for pack in [bare, single] {
        let away = Bench::new();
        assert_eq!(import(&away, &pack)["needs_views"], true);
        let words = ["\"tea box\"", "cannot be recognised until"];
        let again = away.fails(&["objects", "import", "in.safetensors"], 0, &words);
        assert!(again.stdout.contains("unchanged"), "{}", again.stdout);
        away.fails(&["classify", &frame], 0, &words);
        assert_eq!(export(&away, &["--no-views"]), pack);

        assert_eq!(import(&away, &whole)["needs_views"], false);
        assert_eq!(names(&away.json(&["classify", &frame])[0]), ["tea box"]);
    }
}

/// A station that has a box only as a pack, and more views of it, which are of a ball so that it shows which count.
struct Bare {
    store: Store,
    pack: Pack,
    box_views: Vec<View>,
    ball_views: Vec<View>,
    _bench: Bench,
}

impl Bare {
    fn new(change: fn(&mut Pack)) -> Self {
        let bench = Bench::new();
        let [home, store] = ["home", "away"].map(|name| Store::open(bench.path(name)).unwrap());
        let [box_views, ball_views] =
            ["tea box", "purple ball"].map(|name| show::true_views(&object(name), 8));
        let taught = home.teach(&"tea box".parse().unwrap(), None, &box_views).unwrap();
        let mut pack = home.pack(&taught.object, &[fused()], false).unwrap();
        change(&mut pack);
        store.import(pack.clone()).unwrap();
        Self { store, pack, box_views, ball_views, _bench: bench }
    }

    fn knows(&self, view: &View) -> bool {
        let library = Library::load(&self.store, fused(), &()).unwrap();
        classify_view(view, &library).objects[0].identity.name.is_some()
    }
}

fn fused() -> Arc<dyn Method> {
    Arc::new(Fused::new(None))
}

#[test]
fn a_usable_pack_outlasts_a_foreign_one_that_has_been_taught_more() {
    let bare = Bare::new(|_| {});
    let (id, mut incoming) = (bare.pack.header.id, bare.pack.clone());
    make_foreign(&mut incoming);
    incoming.keys.extend(bare.ball_views.iter().map(whatsit::library::ViewKey::of));
    assert_eq!(json!(bare.store.import(incoming.clone()).unwrap().outcome), "unchanged");

    let keys = BTreeSet::from_iter(incoming.keys.clone());
    let wanted = Some((incoming.header.name.clone(), None, keys.clone()));
    let revision = Some(bare.store.object(id).unwrap().revision);
    bare.store.adopt(vec![Adoption { pack: incoming, wanted, revision }]).unwrap();
    let object = bare.store.object(id).unwrap();
    assert_eq!(BTreeSet::from_iter(object.all_views()), keys);
    assert!(
        object.wants_views_for(&*fused())
            && bare.knows(&bare.box_views[0])
            && !bare.knows(&bare.ball_views[0])
    );
    bare.store.add_absent_views(id, &bare.ball_views).unwrap();
    assert!(bare.knows(&bare.box_views[0]) && bare.knows(&bare.ball_views[0]));
}

#[test]
fn a_foreign_pack_that_is_taught_more_goes_out_with_its_own_dictionaries() {
    let bare = Bare::new(make_foreign);
    let taught = bare.store.add_views(bare.pack.header.id, &bare.ball_views).unwrap();
    assert!(bare.knows(&bare.ball_views[0]) && !taught.object.is_wholly_known_to(&*fused()));
    let sent = bare.store.pack(&taught.object, &[fused()], false).unwrap();
    assert_eq!((sent.header.methods, sent.dictionaries), (bare.pack.header.methods, bare.pack.dictionaries));
    assert_eq!(sent.keys.len(), 16);
}
