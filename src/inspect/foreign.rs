//! A brush or another tool that was left on the bed. To the net, an evenly dark thing is a part that shows through.

use super::{Sections, middle};
use crate::{
    bed::{View, light},
    geometry::BedBox,
    grid::Cell,
};

/// In log brightness: two fifths of the powder's light, which no coat over a part is as dark as.
const DARKEST_COAT: f32 = -0.9;
const LEAST_MM2: f32 = 200.0;

/// The largest such thing in the bed's middle that is no melted part.
pub fn find(view: &View, exposed: Option<&Sections>) -> Option<BedBox> {
    let layout = view.mapping.layout;
    let is_foreign = |cell: Cell| {
        middle(layout).contains(layout.centre(cell))
            && exposed.is_none_or(|sections| sections[cell].is_none())
            && view.pixels(cell).all(|code| code < light::POWDER && light::contrast(code) < DARKEST_COAT)
    };
    layout.largest_region(is_foreign, LEAST_MM2)
}
