//! Drawing in pixels, with text measured in the embedded font.

use crate::Theme;
pub use crate::scene::Point;
use crate::scene::{Align, Colour, Scene, Shape, Stroke, Text};
use std::cell::RefCell;
use std::sync::LazyLock;

pub const SMALL: f64 = 11.0;
pub const NORMAL: f64 = 13.0;

pub static FACE: LazyLock<Option<ttf_parser::Face>> =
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
    pub background: Colour,
    pub ink: Colour,
    pub muted: Colour,
    pub grid: Colour,
    series: [u32; 8],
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
        Self { background: Colour(background), ink: Colour(ink), muted: Colour(muted), grid: Colour(grid), series }
    }

    pub fn series(&self, index: usize) -> Colour {
        Colour(self.series[index % self.series.len()])
    }
}

pub fn letter_width(letter: char, size: f64) -> f64 {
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

pub struct Canvas {
    shapes: RefCell<Vec<(Shape, Colour)>>,
    pub palette: Palette,
}

/// Whole pixels keep lines sharp.
fn pixel((x, y): Point) -> Point {
    let whole = |value: f64| f64::from(value.round().clamp(-1e4, 1e4) as i32);
    (whole(x), whole(y))
}

fn pixels(points: &[Point]) -> Vec<Point> {
    points.iter().copied().map(pixel).collect()
}

impl Canvas {
    pub fn new(palette: Palette) -> Self {
        Self { shapes: RefCell::default(), palette }
    }

    pub fn into_scene(self, width: u32, height: u32) -> Scene {
        Scene { width, height, background: self.palette.background, shapes: self.shapes.into_inner() }
    }

    fn draw(&self, shape: Shape, colour: Colour) {
        self.shapes.borrow_mut().push((shape, colour));
    }

    fn any_text(&self, text: &str, at: Point, size: f64, align: Align, is_upright: bool, colour: Colour) {
        // XML has no way to write control characters.
        let words = text.replace(|letter: char| letter.is_control() || ['\u{fffe}', '\u{ffff}'].contains(&letter), " ");
        self.draw(Shape::Text(Text { words, at: pixel(at), align, size, is_upright }), colour);
    }

    /// `at` is the top of the text.
    pub fn text(&self, text: &str, at: Point, size: f64, align: Align, colour: Colour) {
        self.any_text(text, at, size, align, false, colour);
    }

    /// Centred on `at`, reading upwards.
    pub fn upright_text(&self, text: &str, at: Point) {
        self.any_text(text, at, NORMAL, Align::Centre, true, self.palette.ink);
    }

    pub fn line(&self, points: &[Point], colour: Colour, width: u32) {
        self.draw(Shape::Line(pixels(points), Stroke { width: width.into(), dashes: None }), colour);
    }

    pub fn dashes(&self, from: Point, to: Point) {
        self.draw(
            Shape::Line(pixels(&[from, to]), Stroke { width: 1.0, dashes: Some([5.0, 4.0]) }),
            self.palette.muted,
        );
    }

    pub fn dots(&self, from: Point, to: Point) {
        self.draw(Shape::Line(pixels(&[from, to]), Stroke { width: 2.0, dashes: Some([2.0, 3.0]) }), self.palette.ink);
    }

    pub fn polygon(&self, corners: &[Point], colour: Colour) {
        self.draw(Shape::Area { corners: pixels(corners), opacity: 1.0 }, colour);
    }

    pub fn fill(&self, Rect { left, top, right, bottom }: Rect, colour: Colour, opacity: f64) {
        let corners = pixels(&[(left, top), (right, top), (right, bottom), (left, bottom)]);
        self.draw(Shape::Area { corners, opacity }, colour);
    }

    /// Each series has its own shape as well as its own colour; past eight, the shapes shift against the colours.
    pub fn marker(&self, series: usize, at: Point, radius: f64) {
        let (colour, (x, y)) = (self.palette.series(series), (at.0.round(), at.1.round()));
        let corners = |corners: &[Point]| {
            corners.iter().map(|corner| (x + corner.0 * radius, y + corner.1 * radius)).collect::<Vec<_>>()
        };
        let solid = |shape: &[Point]| self.polygon(&corners(shape), colour);
        let circle = |stroke| self.draw(Shape::Circle { centre: pixel(at), radius: radius.floor(), stroke }, colour);
        let strokes = |shape: [Point; 4]| corners(&shape).chunks(2).for_each(|stroke| self.line(stroke, colour, 2));
        match (series + series / 8) % 8 {
            0 => circle(None),
            1 => solid(&[(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)]),
            2 => solid(&[(0.0, -1.3), (1.3, 1.0), (-1.3, 1.0)]),
            3 => solid(&[(0.0, -1.4), (1.4, 0.0), (0.0, 1.4), (-1.4, 0.0)]),
            4 => solid(&[(0.0, 1.3), (1.3, -1.0), (-1.3, -1.0)]),
            5 => strokes([(-1.0, -1.0), (1.0, 1.0), (-1.0, 1.0), (1.0, -1.0)]),
            6 => strokes([(-1.3, 0.0), (1.3, 0.0), (0.0, -1.3), (0.0, 1.3)]),
            _ => circle(Some(Stroke { width: 2.0, dashes: None })),
        }
    }
}
