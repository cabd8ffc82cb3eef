//! A scene as PNG.

use crate::canvas::{FACE, letter_width, text_width};
use crate::scene::{ASCENT, Align, Colour, Point, Scene, Shape, Stroke, Text};
use zeno::{Command, Mask, PathBuilder, Transform};

/// A PNG has this many pixels for each of the SVG's, to stay sharp on dense screens.
const DENSITY: u32 = 2;

struct Pixels {
    width: usize,
    rgba: Vec<[u8; 4]>,
}

/// Collects a letter's outline, where `place` puts it.
struct Pen<'a> {
    path: &'a mut Vec<Command>,
    place: Transform,
}

impl Pen<'_> {
    fn at(&self, x: f32, y: f32) -> zeno::Point {
        self.place.transform_point([x, y].into())
    }
}

impl ttf_parser::OutlineBuilder for Pen<'_> {
    fn move_to(&mut self, x: f32, y: f32) {
        self.path.push(Command::MoveTo(self.at(x, y)));
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.path.push(Command::LineTo(self.at(x, y)));
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.path.push(Command::QuadTo(self.at(x1, y1), self.at(x, y)));
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.path.push(Command::CurveTo(self.at(x1, y1), self.at(x2, y2), self.at(x, y)));
    }

    fn close(&mut self) {
        self.path.push(Command::Close);
    }
}

fn outline(text: &Text) -> Vec<Command> {
    let mut path = Vec::new();
    let Some(face) = FACE.as_ref() else { return path };
    let mut along = -text_width(&text.words, text.size)
        * match text.align {
            Align::Left => 0.0,
            Align::Centre => 0.5,
            Align::Right => 1.0,
        };
    let (scale, down) = (text.size as f32 / f32::from(face.units_per_em()), (ASCENT * text.size) as f32);
    let (x, y) = (text.at.0 as f32, text.at.1 as f32);
    for letter in text.words.chars() {
        // A font's y axis points up.
        let place = match text.is_upright {
            false => Transform::new(scale, 0.0, 0.0, -scale, x + along as f32, y + down),
            true => Transform::new(0.0, -scale, -scale, 0.0, x + down, y - along as f32),
        };
        face.outline_glyph(face.glyph_index(letter).unwrap_or_default(), &mut Pen { path: &mut path, place });
        along += letter_width(letter, text.size);
    }
    path
}

fn through(points: &[Point]) -> Vec<Command> {
    let command = |(index, &(x, y)): (usize, &Point)| {
        let point = [x as f32, y as f32].into();
        if index == 0 { Command::MoveTo(point) } else { Command::LineTo(point) }
    };
    points.iter().enumerate().map(command).collect()
}

impl Pixels {
    /// Fills the path, or strokes it.
    fn paint(&mut self, path: &[Command], stroke: Option<Stroke>, Colour(rgb): Colour, opacity: f64) {
        let dashes = Vec::from_iter(stroke.and_then(|it| it.dashes).into_iter().flatten().map(|length| length as f32));
        let mut mask = Mask::new(path);
        if let Some(stroke) = stroke {
            mask.style(zeno::Stroke { dashes: &dashes, ..zeno::Stroke::new(stroke.width as f32) });
        }
        let (cover, place) = mask.transform(Some(Transform::scale(DENSITY as f32, DENSITY as f32))).render();
        let [_, colour @ ..] = rgb.to_be_bytes();
        for (y, row) in (place.top..).zip(cover.chunks(place.width.max(1) as usize)) {
            let inside = (place.left..)
                .zip(row)
                .filter(|&(x, &cover)| cover > 0 && y >= 0 && (0..self.width as i32).contains(&x));
            for (x, &cover) in inside {
                let Some(pixel) = self.rgba.get_mut(y as usize * self.width + x as usize) else { return };
                let share = opacity * f64::from(cover) / 255.0;
                for (old, new) in pixel.iter_mut().zip(colour) {
                    *old = (f64::from(*old) * (1.0 - share) + f64::from(new) * share).round() as u8;
                }
            }
        }
    }

    fn draw(&mut self, shape: &Shape, colour: Colour) {
        match shape {
            Shape::Line(points, stroke) => self.paint(&through(points), Some(*stroke), colour, 1.0),
            Shape::Area { corners, opacity } => self.paint(&through(corners), None, colour, *opacity),
            Shape::Circle { centre: (x, y), radius, stroke } => {
                let mut path: Vec<Command> = Vec::new();
                path.add_circle([*x as f32, *y as f32], *radius as f32);
                self.paint(&path, *stroke, colour, 1.0);
            }
            Shape::Text(text) => self.paint(&outline(text), None, colour, 1.0),
        }
    }
}

pub fn write(scene: &Scene) -> Result<Vec<u8>, png::EncodingError> {
    let (width, height) = (DENSITY * scene.width, DENSITY * scene.height);
    let background = (scene.background.0 << 8 | 0xff).to_be_bytes();
    let mut pixels = Pixels { width: width as usize, rgba: vec![background; width as usize * height as usize] };
    scene.shapes.iter().for_each(|(shape, colour)| pixels.draw(shape, *colour));
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header()?.write_image_data(pixels.rgba.as_flattened())?;
    Ok(file)
}
