//! Drawing in pixels, with text measured in the embedded font.

use crate::Theme;
use plotters::coord::Shift;
use plotters::element::{DashedPathElement, Drawable, PointCollection};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use std::sync::LazyLock;

pub type Point = (f64, f64);

pub const SMALL: f64 = 11.0;
pub const NORMAL: f64 = 13.0;
/// A viewer without DejaVu Sans falls back on Verdana, which is as wide, or on something narrower.
const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";
/// plotters divides font sizes by this.
const FONT_FACTOR: f64 = 1.24;

static FACE: LazyLock<Option<ttf_parser::Face>> =
    LazyLock::new(|| ttf_parser::Face::parse(dejavu::sans::regular(), 0).ok());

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

fn rgb(hex: u32) -> RGBColor {
    let [_, red, green, blue] = hex.to_be_bytes();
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
        Self { background: rgb(background), ink: rgb(ink), muted: rgb(muted), grid: rgb(grid), series }
    }

    pub fn series(&self, index: usize) -> RGBColor {
        rgb(self.series[index % self.series.len()])
    }
}

fn letter_width(letter: char, size: f64) -> f64 {
    let ems = FACE.as_ref().and_then(|face| {
        Some(f64::from(face.glyph_hor_advance(face.glyph_index(letter)?)?) / f64::from(face.units_per_em()))
    });
    ems.unwrap_or(1.0) * size
}

pub fn text_width(text: &str, size: f64) -> f64 {
    text.chars().map(|letter| letter_width(letter, size)).sum()
}

/// The text, with its middle left out if it is too wide: long names tend to differ at their ends.
pub fn shorten(text: &str, size: f64, width: f64) -> String {
    if text_width(text, size) <= width {
        return text.into();
    }
    let half = (width - letter_width('…', size)) / 2.0;
    let fitting = |letters: &mut dyn Iterator<Item = char>| {
        let mut used = 0.0;
        let fits = |letter: &char| {
            used += letter_width(*letter, size);
            used <= half
        };
        letters.take_while(fits).collect::<Vec<char>>()
    };
    fitting(&mut text.chars())
        .into_iter()
        .chain(['…'])
        .chain(fitting(&mut text.chars().rev()).into_iter().rev())
        .collect()
}

/// At most `most` lines, none wider than `width`.
pub fn wrap(text: &str, size: f64, width: f64, most: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        let is_last = lines.len() == most;
        match lines.last_mut().filter(|line| is_last || text_width(&format!("{line} {word}"), size) <= width) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.into()),
        }
    }
    lines.iter().map(|line| shorten(line, size, width)).collect()
}

pub struct Canvas<'a> {
    pub area: DrawingArea<SVGBackend<'a>, Shift>,
    pub palette: Palette,
}

fn pixel((x, y): Point) -> (i32, i32) {
    (x.round().clamp(-1e5, 1e5) as i32, y.round().clamp(-1e5, 1e5) as i32)
}

impl<'a> Canvas<'a> {
    fn draw<E: Drawable<SVGBackend<'a>>>(&self, element: &E)
    where
        for<'e> &'e E: PointCollection<'e, (i32, i32)>,
    {
        // Writing to a string cannot fail.
        let _ = self.area.draw(element);
    }

    fn styled_text(&self, text: &str, at: Point, font: FontDesc, align: HPos, colour: RGBColor) {
        // XML has no way to write control characters.
        let text = text.replace(|letter: char| letter.is_control() || ['\u{fffe}', '\u{ffff}'].contains(&letter), " ");
        self.draw(&Text::new(text, pixel(at), font.color(&colour).pos(Pos::new(align, VPos::Top))));
    }

    /// `at` is the top of the text.
    pub fn text(&self, text: &str, at: Point, size: f64, align: HPos, colour: RGBColor) {
        self.styled_text(text, at, (FAMILY, size * FONT_FACTOR).into_font(), align, colour);
    }

    /// Centred on `at`, reading upwards.
    pub fn upright_text(&self, text: &str, at: Point) {
        let font = (FAMILY, NORMAL * FONT_FACTOR).into_font().transform(FontTransform::Rotate270);
        self.styled_text(text, at, font, HPos::Center, self.palette.ink);
    }

    pub fn line(&self, points: &[Point], colour: RGBColor, width: u32) {
        self.draw(&PathElement::new(points.iter().copied().map(pixel).collect::<Vec<_>>(), colour.stroke_width(width)));
    }

    pub fn dashes(&self, from: Point, to: Point) {
        self.draw(&DashedPathElement::new([pixel(from), pixel(to)], 5, 4, self.palette.muted.stroke_width(1)));
    }

    pub fn dots(&self, from: Point, to: Point) {
        self.draw(&DashedPathElement::new([pixel(from), pixel(to)], 2, 3, self.palette.ink.stroke_width(2)));
    }

    pub fn polygon(&self, corners: &[Point], colour: RGBColor) {
        self.draw(&Polygon::new(Vec::from_iter(corners.iter().copied().map(pixel)), colour.filled()));
    }

    pub fn fill(&self, rect: Rect, colour: RGBColor, opacity: f64) {
        self.draw(&Rectangle::new(
            [pixel((rect.left, rect.top)), pixel((rect.right, rect.bottom))],
            colour.mix(opacity).filled(),
        ));
    }

    /// Each series has its own shape as well as its own colour; past eight, the shapes shift against the colours.
    pub fn marker(&self, series: usize, at: Point, radius: f64) {
        let (colour, (x, y)) = (self.palette.series(series), (at.0.round(), at.1.round()));
        let corners = |corners: &[Point]| {
            corners.iter().map(|corner| (x + corner.0 * radius, y + corner.1 * radius)).collect::<Vec<_>>()
        };
        let solid = |shape: &[Point]| {
            self.draw(&Polygon::new(corners(shape).into_iter().map(pixel).collect::<Vec<_>>(), colour.filled()))
        };
        let strokes = |shape: [Point; 4]| corners(&shape).chunks(2).for_each(|stroke| self.line(stroke, colour, 2));
        match (series + series / 8) % 8 {
            0 => self.draw(&Circle::new(pixel(at), radius as i32, colour.filled())),
            1 => solid(&[(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)]),
            2 => solid(&[(0.0, -1.3), (1.3, 1.0), (-1.3, 1.0)]),
            3 => solid(&[(0.0, -1.4), (1.4, 0.0), (0.0, 1.4), (-1.4, 0.0)]),
            4 => solid(&[(0.0, 1.3), (1.3, -1.0), (-1.3, -1.0)]),
            5 => strokes([(-1.0, -1.0), (1.0, 1.0), (-1.0, 1.0), (1.0, -1.0)]),
            6 => strokes([(-1.3, 0.0), (1.3, 0.0), (0.0, -1.3), (0.0, 1.3)]),
            _ => self.draw(&Circle::new(pixel(at), radius as i32, colour.stroke_width(2))),
        }
    }
}
