use whatsit::describe::{FEATURES, FEATURES_LENGTH, SHAPE_CUES, feature_span, features};
use whatsit::frame::View;
use whatsit::sim::{catalogue, show};

#[test]
fn paint_changes_the_visual_features_and_no_other() {
    let view = show::true_views(&catalogue::objects()[0], 1).remove(0);
    let repainted = view.rgb().map(|&[r, g, b]| [b, 255 - r, g]);
    let corner = [view.bbox_px().x, view.bbox_px().y];
    let other = View::new(repainted, view.depth().clone(), view.mask().clone(), corner, *view.intrinsics());
    let [first, second] = [view, other.unwrap()].map(|view| features(&view).unwrap());
    assert_eq!((FEATURES, SHAPE_CUES, first.len()), (42, 30, FEATURES_LENGTH));
    for feature in 0..FEATURES {
        let span = feature_span(feature);
        assert_eq!(first[span.clone()] == second[span], feature < SHAPE_CUES, "feature {feature}");
    }
}
