//! Parts keep their numbers, with and without exposures.

use layerguard::geometry::BedBox;

use crate::sketch::{Bench, Sketch};

/// A bar between these distances from the left.
fn bar(left: f32, right: f32) -> BedBox {
    BedBox { left, top: 42.0, right, bottom: 62.0 }
}

/// The parts' numbers from left to right, once `layers` have shown these bars.
fn numbers(bench: &mut Bench, exposed: bool, layers: u32, bars: &[(f32, f32)]) -> Vec<u32> {
    let areas: Vec<BedBox> = bars.iter().map(|&(left, right)| bar(left, right)).collect();
    let sketch = if exposed {
        Sketch::clean().melted(&areas)
    } else {
        areas.iter().fold(Sketch::clean(), |sketch, &area| sketch.showing(area))
    };
    let mut parts = (0..layers).map(|layer| bench.findings(layer, &sketch).parts).last().unwrap();
    parts.sort_by(|a, b| a.place.left.total_cmp(&b.place.left));
    parts.iter().map(|part| part.id).collect()
}

#[test]
fn numbers_last_as_parts_begin_merge_split_and_end() {
    for exposed in [true, false] {
        let mut bench = Bench::default();
        let mut after = |bars: &[(f32, f32)]| numbers(&mut bench, exposed, 60, bars);
        assert_eq!(after(&[(45.0, 57.0)]), [1]);
        assert_eq!(after(&[(10.0, 35.0), (45.0, 57.0)]), [2, 1], "a part begins");
        assert_eq!(after(&[(10.0, 57.0)]), [1], "merged parts go by the older number");
        assert_eq!(after(&[(10.0, 35.0), (45.0, 57.0)]), [2, 1], "and get their own back");
        assert_eq!(after(&[(10.0, 35.0), (45.0, 98.0)]), [2, 1]);
        assert_eq!(
            after(&[(10.0, 35.0), (45.0, 57.0), (68.0, 98.0)]),
            [2, 3, 1],
            "the larger piece keeps the number"
        );
        assert_eq!(
            after(&[(10.0, 35.0), (45.0, 62.0), (85.0, 98.0)]),
            [2, 3, 1],
            "even once it is the smaller"
        );
        assert_eq!(after(&[(45.0, 62.0)]), [3], "parts end");
        // Without exposures, a part that does not show may only be hidden.
        assert_eq!(after(&[(10.0, 35.0), (45.0, 62.0)]), [if exposed { 4 } else { 2 }, 3]);
    }
}

#[test]
fn a_leaning_part_keeps_its_number_far_from_where_it_began() {
    let mut bench = Bench::default();
    assert_eq!(numbers(&mut bench, true, 5, &[(80.0, 92.0)]), [1]);
    assert_eq!(numbers(&mut bench, true, 5, &[(10.0, 22.0), (80.0, 92.0)]), [2, 1]);
    for left in (10..90).map(|mm| mm as f32) {
        assert_eq!(numbers(&mut bench, true, 2, &[(left, left + 12.0)]), [2], "at {left} mm");
    }
}

#[test]
fn one_mask_that_misses_a_part_does_not_renumber_it() {
    let (mut bench, both) = (Bench::default(), [(10.0, 30.0), (50.0, 70.0)]);
    let first = numbers(&mut bench, true, 10, &both);
    assert_eq!(numbers(&mut bench, true, 10, &both[1..]), first[1..]);
    assert_eq!(numbers(&mut bench, true, 1, &both), first);
}

#[test]
fn close_solid_parts_stay_apart_and_a_parts_corners_stay_together() {
    assert_eq!(numbers(&mut Bench::default(), false, 1, &[(20.0, 35.0), (39.0, 54.0)]).len(), 2);
    let corners = [(48.0, 48.0), (56.0, 48.0), (48.0, 56.0), (56.0, 56.0)].map(|at| BedBox::around(at, 2.0));
    let sketch = corners.into_iter().fold(Sketch::clean(), Sketch::showing);
    assert_eq!(Bench::default().findings(1, &sketch).parts.len(), 1);
}
