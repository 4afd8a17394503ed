//! The bed's corners in one camera's picture, as they are typed or found.

use std::{fmt, str::FromStr};

use nalgebra::Vector3;

use crate::{bed::Outline, camera::Frame, geometry::BedBox};

/// In pixels, clockwise from the one nearest to the picture's top left.
#[derive(Clone, Copy, Debug)]
pub struct Corners(pub [(f32, f32); 4]);

impl FromStr for Corners {
    type Err = &'static str;

    /// They may come in any order.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split([',', ' ', ';']).filter(|number| !number.is_empty());
        let numbers: Option<Vec<f32>> =
            numbers.map(|number| number.parse().ok().filter(|number: &f32| number.abs() < 1e5)).collect();
        let numbers = numbers
            .filter(|numbers| numbers.len() == 8)
            .ok_or("expected four corners in pixels, as X,Y,X,Y,X,Y,X,Y")?;
        let mut corners = [0, 2, 4, 6].map(|index| (numbers[index], numbers[index + 1]));
        let (x, y) = BedBox::holding(corners).centre();
        corners.sort_by(|a, b| (a.1 - y).atan2(a.0 - x).total_cmp(&(b.1 - y).atan2(b.0 - x)));
        let turns_right = |index: usize| {
            let [a, b, c] = [0, 1, 2].map(|step| corners[(index + step) % 4]);
            (b.0 - a.0) * (c.1 - b.1) - (b.1 - a.1) * (c.0 - b.0) > 500.0
        };
        (0..4)
            .all(turns_right)
            .then_some(Self(corners))
            .ok_or("these are not the corners of a bed: its sides would cross or touch")
    }
}

impl fmt::Display for Corners {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.map(|(x, y)| format!("{x:.0},{y:.0}")).join(","))
    }
}

impl Corners {
    /// Also which sides lie out of the picture: left, top, right and bottom.
    pub fn find(clean: &[Frame]) -> (Self, [bool; 4]) {
        let outline = Outline::common(&clean.iter().map(Outline::find).collect::<Vec<_>>());
        let (size, open) = (clean[0].dimensions(), outline.open_sides());
        let mut corners = Self(outline.corners(size));
        if let [side] = (0..4).filter(|&side| open[side]).collect::<Vec<_>>()[..] {
            corners.square_up(side, size);
        }
        (corners, open)
    }

    /// Three sides and the picture's edge make no rectangle on the bed. The fourth side must meet the opposite one
    /// at the horizon, a right angle away from where the other two meet.
    fn square_up(&mut self, side: usize, (width, height): (u32, u32)) {
        // A usual lens's focal length is about the picture's width, and the result depends little on it.
        let (focal, centre) = (width as f32, (width as f32 / 2.0, height as f32 / 2.0));
        let indices = [3, 0, 1, 2].map(|step| (side + step) % 4);
        let [a, b, c, d] = indices
            .map(|index| Vector3::new(self.0[index].0 - centre.0, self.0[index].1 - centre.1, focal) / focal);
        let (neighbours, opposite) = ([a.cross(&d), b.cross(&c)], c.cross(&d));
        let horizon = opposite.cross(&neighbours[0].cross(&neighbours[1]));
        let through = |corner: Vector3<f32>| {
            neighbours.map(|neighbour| {
                let ray = corner.cross(&horizon).cross(&neighbour);
                (centre.0 + focal * ray.x / ray.z, centre.1 + focal * ray.y / ray.z)
            })
        };
        let picture = BedBox::holding([(0.0, 0.0), (width as f32, height as f32)]).grown(0.5);
        if let Some(ends) =
            [a, b].map(through).into_iter().find(|ends| ends.iter().all(|&end| picture.contains(end)))
        {
            (self.0[indices[0]], self.0[indices[1]]) = ends.into();
        }
    }
}
