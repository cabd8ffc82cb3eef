//! Charts from plain series, as SVG and PNG. The same figure always gives the same bytes, and no system font is used.
#![deny(missing_docs)]

mod bars;
mod canvas;
mod figure;
mod grid;
mod layout;
mod legend;
mod lines;
mod raster;
mod scene;
mod svg;
mod ticks;

pub use figure::{Axis, Bar, Datum, Figure, Guide, Panel, Scale, Series, Style, Theme};

/// The figure could not be turned into a PNG.
#[derive(Debug, thiserror::Error)]
#[error("cannot draw the PNG: {0}")]
pub struct Error(String);

impl Figure {
    /// The figure as an SVG document.
    pub fn svg(&self) -> String {
        svg::write(&layout::draw(self))
    }

    /// The figure as a PNG file, at twice its size.
    pub fn png(&self) -> Result<Vec<u8>, Error> {
        raster::write(&layout::draw(self)).map_err(|error| Error(error.to_string()))
    }
}
