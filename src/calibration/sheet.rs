//! The grid that is printed and laid on the plate: dots at a fixed pitch, with a larger one at the plate's centre.

pub const PITCH_MM: f32 = 10.0;
pub const DOT_MM: f32 = 3.5;
pub const CENTRE_DOT_MM: f32 = 6.5;
/// Kept free for the words, and for a printer that cannot reach the paper's edge.
const MARGIN_MM: f32 = 8.0;

/// Each dot's centre from the plate's centre, and its diameter.
pub fn dots((width, depth): (f32, f32)) -> impl Iterator<Item = ((f32, f32), f32)> {
    let steps = |side: f32| {
        let most = ((side / 2.0 - MARGIN_MM) / PITCH_MM) as i32;
        (-most..=most).map(|step| step as f32 * PITCH_MM)
    };
    let places = steps(depth).flat_map(move |y| steps(width).map(move |x| (x, y)));
    places.map(|place| (place, if place == (0.0, 0.0) { CENTRE_DOT_MM } else { DOT_MM }))
}

/// A drawing at full size, with the plate's outline to cut along.
pub fn svg((width, depth): (f32, f32)) -> String {
    let circle = |((x, y), diameter): ((f32, f32), f32)| {
        format!(r#"<circle cx="{x}" cy="{y}" r="{}"/>"#, diameter / 2.0)
    };
    let (left, top, circles) =
        (-width / 2.0, -depth / 2.0, dots((width, depth)).map(circle).collect::<String>());
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}mm" height="{depth}mm" viewBox="{left} {top} {width} {depth}">
<rect x="{left}" y="{top}" width="{width}" height="{depth}" fill="#fff" stroke="#888" stroke-width="0.3"/>
<text y="{}" font-family="sans-serif" font-size="3" fill="#888" text-anchor="middle">FRONT. Print at 100 %: the dots are {PITCH_MM} mm apart.</text>
{circles}
</svg>
"##,
        depth / 2.0 - 2.0
    )
}
