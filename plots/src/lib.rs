//! Charts from plain series, as SVG and PNG. The same figure always gives the same bytes, and no system font is used.
#![deny(missing_docs)]

mod bars;
mod canvas;
mod chart;
mod figure;
mod grid;
mod labels;
mod layout;
mod legend;
mod lines;
mod scatter;
mod text;
mod ticks;

pub use figure::{Axis, Bar, Bubble, Datum, Figure, Guide, Limit, Panel, Scale, Series, Style, Theme};

use resvg::{tiny_skia, usvg};

/// A PNG has this many pixels for each of the SVG's, to stay sharp on dense screens.
const PNG_DENSITY: u32 = 2;

/// The figure could not be turned into a PNG.
#[derive(Debug, thiserror::Error)]
#[error("cannot draw the PNG: {0}")]
pub struct Error(String);

impl Figure {
    /// The figure as an SVG document.
    pub fn svg(&self) -> String {
        layout::draw(self)
    }

    /// The figure as a PNG file, at twice its size.
    pub fn png(&self) -> Result<Vec<u8>, Error> {
        let fonts = usvg::FontdbResolver::new(|| {
            let mut fonts = usvg::fontdb::Database::new();
            fonts.load_font_data(dejavu::sans::regular().to_vec());
            fonts.set_sans_serif_family("DejaVu Sans");
            fonts
        });
        let resolvers = usvg::Resolvers { font: &fonts, ..Default::default() };
        let tree = usvg::Tree::from_str(&self.svg(), &usvg::Options::default(), &resolvers)
            .map_err(|error| Error(error.to_string()))?;
        let size = tree.size().to_int_size();
        let pixels = tiny_skia::Pixmap::new(PNG_DENSITY * size.width(), PNG_DENSITY * size.height());
        let mut pixels = pixels.ok_or_else(|| Error("it is too large".into()))?;
        resvg::render(
            &tree,
            tiny_skia::Transform::from_scale(PNG_DENSITY as f32, PNG_DENSITY as f32),
            &mut pixels.as_mut(),
        );
        pixels.encode_png().map_err(|error| Error(error.to_string()))
    }
}
