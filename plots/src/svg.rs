//! A scene as SVG.

use crate::scene::{ASCENT, Align, Colour, Point, Scene, Shape, Stroke, Text};

/// A viewer without DejaVu Sans falls back on Verdana, which is as wide, or on something narrower.
const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";

fn listed(points: &[Point]) -> String {
    points.iter().map(|(x, y)| format!("{x},{y}")).collect::<Vec<_>>().join(" ")
}

fn stroked(Stroke { width, dashes }: Stroke, colour: &str) -> String {
    let dashes = dashes.map_or(String::new(), |[dash, gap]| format!(r#" stroke-dasharray="{dash} {gap}""#));
    format!(r#"fill="none" stroke="{colour}" stroke-width="{width}"{dashes}"#)
}

fn text(Text { words, at: (x, y), align, size, is_upright }: &Text, colour: &str) -> String {
    let anchor = match align {
        Align::Left => "start",
        Align::Centre => "middle",
        Align::Right => "end",
    };
    let turn = if *is_upright { format!(r#" transform="rotate(270, {x}, {y})""#) } else { String::new() };
    let escapes = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("'", "&apos;")];
    let words = escapes.iter().fold(words.clone(), |words, (letter, escape)| words.replace(letter, escape));
    format!(
        "<text x=\"{x}\" y=\"{y}\" dy=\"{ASCENT}em\" text-anchor=\"{anchor}\" font-family=\"{FAMILY}\" font-size=\"{size}\" fill=\"{colour}\"{turn}>\n{words}\n</text>"
    )
}

fn element(shape: &Shape, Colour(rgb): Colour) -> String {
    let colour = format!("#{rgb:06X}");
    match shape {
        Shape::Line(points, stroke) => {
            format!(r#"<polyline {} points="{}"/>"#, stroked(*stroke, &colour), listed(points))
        }
        Shape::Area { corners, opacity } => {
            format!(r#"<polygon fill="{colour}" opacity="{opacity:.2}" points="{}"/>"#, listed(corners))
        }
        Shape::Circle { centre: (x, y), radius, stroke } => {
            let paint = stroke.map_or(format!(r#"fill="{colour}""#), |stroke| stroked(stroke, &colour));
            format!(r#"<circle cx="{x}" cy="{y}" r="{radius}" {paint}/>"#)
        }
        Shape::Text(own) => text(own, &colour),
    }
}

pub fn write(Scene { width, height, background: Colour(background), shapes }: &Scene) -> String {
    let size = format!(r#"width="{width}" height="{height}""#);
    let mut lines = vec![
        format!(r#"<svg {size} viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">"#),
        format!(r##"<rect {size} fill="#{background:06X}"/>"##),
    ];
    lines.extend(shapes.iter().map(|(shape, colour)| element(shape, *colour)));
    lines.join("\n") + "\n</svg>\n"
}
