//! Axes, with their grid and their labels.

use crate::Scale;
use crate::canvas::{Canvas, Point, Rect, font, pixel};
use crate::text::{NORMAL, SMALL, printable, shorten, text_width};
use crate::ticks::Ticks;
use plotters::prelude::{Cartesian2d, ChartBuilder, ChartContext, Color, SVGBackend, TRANSPARENT};

/// The room under a plot for its ticks and label.
pub const X_AXIS: f64 = 42.0;

pub struct Chart<'a> {
    /// `None` if plotters found no room.
    pub context: Option<ChartContext<'a, SVGBackend<'a>, Cartesian2d<Ticks, Ticks>>>,
    /// Inside the axes.
    pub rect: Rect,
    x: Ticks,
    y: Ticks,
}

impl<'a> Chart<'a> {
    /// Each axis comes with its label. Bars have no vertical one.
    pub fn draw(canvas: &Canvas<'a>, frame: Rect, (x, x_label): (Ticks, &str), y: Option<(Ticks, &str)>) -> Self {
        let widest = |ticks: &Ticks| ticks.marks.iter().map(|(_, label)| text_width(label, SMALL)).fold(0.0, f64::max);
        let gutter = y.as_ref().map_or(0.0, |(ticks, _)| (widest(ticks) + 34.0).round());
        let has_y = y.is_some();
        let (y, y_label) = y.unwrap_or_else(|| (Ticks::new(Scale::Linear, (0.0, 1.0), 0.0), ""));
        let area = canvas.area.clone().shrink(pixel((frame.left, frame.top)), pixel((frame.width(), frame.height())));
        let mut builder = ChartBuilder::on(&area);
        builder.margin_top(6).margin_right(10).x_label_area_size(X_AXIS).y_label_area_size(gutter);
        let mut context = builder.build_cartesian_2d(x.clone(), y.clone()).ok();
        let mut rect = frame;
        if let Some(context) = &mut context {
            let (across, down) = context.plotting_area().get_pixel_range();
            let [left, top, right, bottom] = [across.start, down.start, across.end - 1, down.end - 1].map(f64::from);
            rect = Rect { left, top, right, bottom };
            let palette = &canvas.palette;
            let mut mesh = context.configure_mesh();
            mesh.light_line_style(TRANSPARENT).bold_line_style(palette.grid).axis_style(palette.muted.stroke_width(1));
            mesh.label_style(font(SMALL, palette.muted))
                .axis_desc_style(font(NORMAL, palette.ink))
                .set_all_tick_mark_size(4);
            mesh.x_desc(printable(&shorten(x_label, NORMAL, rect.width())));
            if has_y {
                mesh.y_desc(printable(&shorten(y_label, NORMAL, rect.height())));
            } else {
                mesh.disable_y_mesh();
            }
            // Writing to a string cannot fail.
            let _ = mesh.draw();
        }
        Self { context, rect, x, y }
    }

    pub fn place(&self, x: f64, y: f64) -> Point {
        (self.rect.left + self.x.share(x) * self.rect.width(), self.rect.bottom - self.y.share(y) * self.rect.height())
    }
}
