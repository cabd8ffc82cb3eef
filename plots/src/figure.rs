//! What a figure holds.

/// Panels side by side, with one title, legend and caption.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Figure {
    /// Above the panels.
    pub title: String,
    /// Below them, in small type.
    pub caption: String,
    /// From left to right.
    pub panels: Vec<Panel>,
    /// The colours.
    pub theme: Theme,
    /// Width and height in pixels; by default 900 wide and as high as the contents need. Under 480, panels are stacked.
    pub size: Option<(u32, u32)>,
}

/// The background that a figure is made for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Theme {
    /// Dark on white.
    #[default]
    Light,
    /// Light on near black.
    Dark,
}

/// One chart.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Panel {
    /// Series against two axes.
    Lines {
        /// The horizontal axis.
        x: Axis,
        /// The vertical axis.
        y: Axis,
        /// Those with the same label in different panels share a legend entry.
        series: Vec<Series>,
        /// Lines that are labelled in place.
        guides: Vec<Guide>,
    },
    /// Bubbles under limits, on logarithmic axes. All are labelled in place.
    Scatter {
        /// The horizontal axis's label.
        x: String,
        /// The vertical axis's label.
        y: String,
        /// The axes reach to where they meet.
        limits: Vec<Limit>,
        /// The most important first.
        bubbles: Vec<Bubble>,
    },
    /// Horizontal bars, grouped by category.
    Bars {
        /// What the lengths measure.
        axis: String,
        /// From top to bottom.
        bars: Vec<Bar>,
    },
    /// A table of shaded values.
    Grid {
        /// What the values measure.
        label: String,
        /// The columns' names.
        columns: Vec<String>,
        /// Each row's name and values.
        rows: Vec<(String, Vec<Option<f64>>)>,
    },
}

/// An axis: its label, with the unit, and its scale.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis(pub String, pub Scale);

/// How an axis is divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scale {
    /// From 0.
    Linear,
    /// With ticks at whole numbers only.
    Whole,
    /// Logarithmic, with ticks in KiB, MiB and GiB.
    Bytes,
    /// Logarithmic.
    Log,
}

/// A labelled run of values.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// For the legend.
    pub label: String,
    /// How it is drawn.
    pub style: Style,
    /// In order of x.
    pub data: Vec<Datum>,
}

/// How a series is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Style {
    /// Markers joined by a line.
    Curve,
    /// A line alone.
    Line,
    /// Markers alone.
    Dots,
    /// Those of a scatter panel.
    Bubbles,
    /// A grey dashed line that does not stretch the y axis.
    Ideal,
    /// Filled from 0, over the series before it. To stack areas, give their running sums, the highest first.
    Area,
}

/// One value of a series.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Datum {
    /// Its place on the horizontal axis.
    pub x: f64,
    /// `None` leaves a gap.
    pub y: Option<f64>,
    /// Drawn as a whisker of this share of `y` each way.
    pub spread: Option<f64>,
}

/// A line across a panel, with its label: thin if it is horizontal, and dotted if vertical.
#[derive(Clone, Debug, PartialEq)]
pub enum Guide {
    /// At this y.
    Horizontal(f64, String),
    /// At this x.
    Vertical(f64, String),
}

/// A line of a scatter panel. A level one starts at the highest slope, and a slope ends at the highest level.
#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    /// Beside it.
    pub label: String,
    /// Its y, or for a slope its y over x.
    pub value: f64,
    /// Whether it rises with x.
    pub is_slope: bool,
    /// Whether it is drawn solid, and not dashed.
    pub is_main: bool,
}

/// One point of a scatter panel.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bubble {
    /// Beside it, unless it is empty.
    pub label: String,
    /// Gives its colour and legend entry.
    pub series: String,
    /// `None` is beyond the right edge, and stands there.
    pub x: Option<f64>,
    /// Its height.
    pub y: f64,
    /// Drawn as a whisker.
    pub y_range: Option<[f64; 2]>,
    /// From 0 to 1, to which its area is in proportion.
    pub size: f64,
    /// The place among the bubbles of one from which an arrow leads here.
    pub from: Option<usize>,
}

/// One bar.
#[derive(Clone, Debug, PartialEq)]
pub struct Bar {
    /// Neighbours with the same category form a group.
    pub category: String,
    /// Gives its colour and legend entry.
    pub series: String,
    /// `None` is shown as "not measured".
    pub value: Option<f64>,
    /// Drawn as a whisker of this share of the value each way.
    pub spread: Option<f64>,
}

impl Figure {
    /// A light figure of the default size.
    pub fn new(title: impl Into<String>, caption: impl Into<String>, panels: Vec<Panel>) -> Self {
        Self { title: title.into(), caption: caption.into(), panels, ..Self::default() }
    }
}
