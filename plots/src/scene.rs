//! A figure once it is laid out: the few kinds of shape that both formats draw.

/// In pixels, from the top left.
pub type Point = (f64, f64);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Colour(pub u32);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Align {
    Left,
    Centre,
    Right,
}

#[derive(Clone, Copy)]
pub struct Stroke {
    pub width: f64,
    /// The lengths of a dash and of a gap.
    pub dashes: Option<[f64; 2]>,
}

pub struct Text {
    pub words: String,
    /// The top of the text, at its left end, its middle or its right end.
    pub at: Point,
    pub align: Align,
    pub size: f64,
    /// Turned about `at`, to read upwards.
    pub is_upright: bool,
}

pub enum Shape {
    Line(Vec<Point>, Stroke),
    Area {
        corners: Vec<Point>,
        opacity: f64,
    },
    /// Filled, unless it has a stroke.
    Circle {
        centre: Point,
        radius: f64,
        stroke: Option<Stroke>,
    },
    Text(Text),
}

pub struct Scene {
    pub width: u32,
    pub height: u32,
    pub background: Colour,
    /// From the back to the front.
    pub shapes: Vec<(Shape, Colour)>,
}

/// From the top of a text to its baseline, in ems.
pub const ASCENT: f64 = 0.76;
