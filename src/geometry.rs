//! The coordinate systems: pixels of the camera's frame, millimetres on the bed's picture, and the plate's own.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// A box in the pixels of the camera's frame, written `[x, y, width, height]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "[u32; 4]", from = "[u32; 4]")]
pub struct FrameBox {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

impl FrameBox {
    /// The same pixels, as a box that can be computed with.
    pub fn area(&self) -> BedBox {
        let (left, top) = (self.x as f32, self.y as f32);
        BedBox { left, top, right: left + self.width as f32, bottom: top + self.height as f32 }
    }
}

impl From<FrameBox> for [u32; 4] {
    fn from(FrameBox { x, y, width, height }: FrameBox) -> Self {
        [x, y, width, height]
    }
}

impl From<[u32; 4]> for FrameBox {
    fn from([x, y, width, height]: [u32; 4]) -> Self {
        Self { x, y, width, height }
    }
}

impl FromStr for FrameBox {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers: Option<Vec<u32>> = text.split(',').map(|number| number.trim().parse().ok()).collect();
        match numbers.as_deref() {
            Some([_, _, 0, _] | [_, _, _, 0]) => Err("the width and height must be at least 1"),
            Some(&[x, y, width, height]) => Ok(Self { x, y, width, height }),
            _ => Err("expected X,Y,W,H in whole pixels, such as 860,558,90,90"),
        }
    }
}

impl fmt::Display for FrameBox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{},{},{}", self.x, self.y, self.width, self.height)
    }
}

/// A box on the bed, in millimetres from the corner at the picture's top left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BedBox {
    pub left: f32,
    pub top: f32,
    pub right: f32,
    pub bottom: f32,
}

impl BedBox {
    pub fn around((x, y): (f32, f32), reach: f32) -> Self {
        Self { left: x, top: y, right: x, bottom: y }.grown(reach)
    }

    /// The smallest box that holds all the points.
    pub fn holding(points: impl IntoIterator<Item = (f32, f32)>) -> Self {
        points.into_iter().map(|point| Self::around(point, 0.0)).reduce(Self::union).unwrap_or_default()
    }

    pub fn centre(&self) -> (f32, f32) {
        (self.left.midpoint(self.right), self.top.midpoint(self.bottom))
    }

    /// Its centre in whole millimetres from the plate's left and from its front.
    pub fn centre_on(&self, plate: BedBox) -> (u16, u16) {
        let (x, y) = self.centre();
        (x.round() as u16, (plate.bottom - y).round() as u16)
    }

    pub fn width(&self) -> f32 {
        self.right - self.left
    }

    pub fn height(&self) -> f32 {
        self.bottom - self.top
    }

    pub fn grown(self, by: f32) -> Self {
        Self { left: self.left - by, top: self.top - by, right: self.right + by, bottom: self.bottom + by }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            left: self.left.min(other.left),
            top: self.top.min(other.top),
            right: self.right.max(other.right),
            bottom: self.bottom.max(other.bottom),
        }
    }

    /// With no positive width or height if the two do not overlap.
    pub fn intersection(self, other: Self) -> Self {
        Self {
            left: self.left.max(other.left),
            top: self.top.max(other.top),
            right: self.right.min(other.right),
            bottom: self.bottom.min(other.bottom),
        }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.left < other.right
            && other.left < self.right
            && self.top < other.bottom
            && other.top < self.bottom
    }

    pub fn contains(&self, (x, y): (f32, f32)) -> bool {
        (self.left..self.right).contains(&x) && (self.top..self.bottom).contains(&y)
    }

    /// Clockwise from the top left.
    pub fn corners(&self) -> [(f32, f32); 4] {
        corners(self.left, self.top, self.right, self.bottom)
    }
}

/// A named box on the plate, in millimetres from its left and from its front.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Zone {
    #[serde(default)]
    pub name: String,
    pub x_mm: [f32; 2],
    pub y_mm: [f32; 2],
}

impl Zone {
    pub fn of(name: String, place: BedBox, plate: BedBox) -> Self {
        Self {
            name,
            x_mm: [place.left, place.right],
            y_mm: [plate.bottom - place.bottom, plate.bottom - place.top],
        }
    }

    pub fn on(&self, plate: BedBox) -> BedBox {
        BedBox::holding([0, 1].map(|end| (self.x_mm[end], plate.bottom - self.y_mm[end])))
    }
}

/// Where a technician should look.
impl fmt::Display for BedBox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (x, y) = self.centre();
        write!(f, "{x:.0} mm from the left, {y:.0} mm from the top")
    }
}

/// Clockwise from the top left.
pub fn corners(left: f32, top: f32, right: f32, bottom: f32) -> [(f32, f32); 4] {
    [(left, top), (right, top), (right, bottom), (left, bottom)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_are_read_as_people_type_them() {
        assert_eq!(" 1, 2,3 ,4".parse(), Ok(FrameBox::from([1, 2, 3, 4])));
        for wrong in ["1,2,3", "1,2,3,4,5", "1,2,0,4", "-1,2,3,4", "a,b,c,d", ""] {
            assert!(wrong.parse::<FrameBox>().is_err(), "{wrong}");
        }
    }
}
