//! Drawing in pixels, outside any axes.

use crate::Theme;
use crate::text::printable;
use plotters::coord::Shift;
use plotters::element::{Drawable, PointCollection};
use plotters::prelude::{
    Circle, Color, DrawingArea, IntoFont, PathElement, Polygon, RGBColor, Rectangle, SVGBackend, Text, TextStyle,
};
pub use plotters::style::text_anchor::HPos;
use plotters::style::text_anchor::{Pos, VPos};

/// A viewer without DejaVu Sans falls back on Verdana, which is as wide, or on something narrower.
const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";
/// plotters divides each font size by this.
const FONT_FACTOR: f64 = 1.24;

/// plotters rounds each dash to whole pixels, so that a slope wobbles. These opacities stand for SVG's own dashes.
const DASHED: (f64, &str) = (0.99, "5 4");
const DOTTED: (f64, &str) = (0.98, "2 3");

/// In pixels, from the top left.
pub type Point = (f64, f64);

#[derive(Clone, Copy, Debug)]
pub struct Rect {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Rect {
    pub fn width(self) -> f64 {
        self.right - self.left
    }

    pub fn height(self) -> f64 {
        self.bottom - self.top
    }

    pub fn holds(self, (x, y): Point) -> bool {
        (self.left..=self.right).contains(&x) && (self.top..=self.bottom).contains(&y)
    }

    pub fn meets(self, other: Self) -> bool {
        self.left < other.right && other.left < self.right && self.top < other.bottom && other.top < self.bottom
    }
}

pub struct Palette {
    pub background: RGBColor,
    pub ink: RGBColor,
    pub muted: RGBColor,
    pub grid: RGBColor,
    series: [u32; 8],
}

fn colour(rgb: u32) -> RGBColor {
    let [_, red, green, blue] = rgb.to_be_bytes();
    RGBColor(red, green, blue)
}

impl Palette {
    /// The series colours follow Okabe and Ito's, which colour-blind readers can tell apart.
    pub fn of(theme: Theme) -> Self {
        let ([background, ink, muted, grid], series) = match theme {
            Theme::Light => (
                [0xffffff, 0x1f2328, 0x59636e, 0xe3e6ea],
                [0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x1f2328, 0x8c8400],
            ),
            Theme::Dark => (
                [0x14181d, 0xe6edf3, 0x9aa5b1, 0x2b323b],
                [0x56b4e9, 0xe69f00, 0x19b88c, 0xcc79a7, 0xf0e442, 0x3b8fd0, 0xe6edf3, 0xe8702a],
            ),
        };
        Self { background: colour(background), ink: colour(ink), muted: colour(muted), grid: colour(grid), series }
    }

    pub fn series(&self, index: usize) -> RGBColor {
        colour(self.series[index % self.series.len()])
    }
}

pub struct Canvas<'a> {
    pub area: DrawingArea<SVGBackend<'a>, Shift>,
    pub palette: Palette,
}

pub fn pixel((x, y): Point) -> (i32, i32) {
    (x.round().clamp(-1e5, 1e5) as i32, y.round().clamp(-1e5, 1e5) as i32)
}

fn pixels(points: &[Point]) -> Vec<(i32, i32)> {
    points.iter().copied().map(pixel).collect()
}

pub fn with_dashes(svg: String) -> String {
    let dashed = |svg: String, (opacity, lengths)| {
        svg.replace(&format!("opacity=\"{opacity}\""), &format!("stroke-dasharray=\"{lengths}\""))
    };
    [DASHED, DOTTED].into_iter().fold(svg, dashed)
}

pub fn font(size: f64, colour: RGBColor) -> TextStyle<'static> {
    (FAMILY, size * FONT_FACTOR).into_font().color(&colour)
}

impl<'a> Canvas<'a> {
    pub fn draw<E: Drawable<SVGBackend<'a>>>(&self, element: &E)
    where
        for<'e> &'e E: PointCollection<'e, (i32, i32)>,
    {
        // Writing to a string cannot fail.
        let _ = self.area.draw(element);
    }

    /// `at` is the top of the text.
    pub fn text(&self, text: &str, at: Point, size: f64, align: HPos, colour: RGBColor) {
        self.draw(&Text::new(printable(text), pixel(at), font(size, colour).pos(Pos::new(align, VPos::Top))));
    }

    pub fn line(&self, points: &[Point], colour: RGBColor, width: u32) {
        self.draw(&PathElement::new(pixels(points), colour.stroke_width(width)));
    }

    pub fn dashes(&self, from: Point, to: Point) {
        self.draw(&PathElement::new(pixels(&[from, to]), self.palette.muted.mix(DASHED.0).stroke_width(1)));
    }

    pub fn dots(&self, from: Point, to: Point) {
        self.draw(&PathElement::new(pixels(&[from, to]), self.palette.ink.mix(DOTTED.0).stroke_width(2)));
    }

    pub fn polygon(&self, corners: &[Point], colour: RGBColor) {
        self.draw(&Polygon::new(pixels(corners), colour.filled()));
    }

    pub fn fill(&self, Rect { left, top, right, bottom }: Rect, colour: RGBColor, opacity: f64) {
        self.draw(&Rectangle::new([pixel((left, top)), pixel((right, bottom))], colour.mix(opacity).filled()));
    }

    /// Each series has its own shape as well as its own colour; past eight, the shapes shift against the colours.
    pub fn marker(&self, series: usize, at: Point, radius: f64) {
        let (colour, (x, y)) = (self.palette.series(series), (at.0.round(), at.1.round()));
        let corners = |corners: &[Point]| {
            corners.iter().map(|corner| (x + corner.0 * radius, y + corner.1 * radius)).collect::<Vec<_>>()
        };
        let solid = |shape: &[Point]| self.polygon(&corners(shape), colour);
        let circle = |style| self.draw(&Circle::new(pixel(at), radius as i32, style));
        let strokes = |shape: [Point; 4]| corners(&shape).chunks(2).for_each(|stroke| self.line(stroke, colour, 2));
        match (series + series / 8) % 8 {
            0 => circle(colour.filled()),
            1 => solid(&[(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)]),
            2 => solid(&[(0.0, -1.3), (1.3, 1.0), (-1.3, 1.0)]),
            3 => solid(&[(0.0, -1.4), (1.4, 0.0), (0.0, 1.4), (-1.4, 0.0)]),
            4 => solid(&[(0.0, 1.3), (1.3, -1.0), (-1.3, -1.0)]),
            5 => strokes([(-1.0, -1.0), (1.0, 1.0), (-1.0, 1.0), (1.0, -1.0)]),
            6 => strokes([(-1.3, 0.0), (1.3, 0.0), (0.0, -1.3), (0.0, 1.3)]),
            _ => circle(colour.stroke_width(2)),
        }
    }
}
