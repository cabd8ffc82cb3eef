use memsat_plots::{Axis, Bar, Bubble, Datum, Figure, Guide, Limit, Panel, Scale, Series, Style};
use resvg::usvg;

const NASTY: &str = "=<b> & \"x\" | \u{1}</svg>";

fn lines(cores: u32, series: u32, label: &str, y: fn(f64) -> f64) -> Panel {
    let datum = |x: u32| Datum { x: x.into(), y: (x != 5).then(|| y(x.into())), spread: Some(0.05) };
    let series = (0..series).map(|it| Series {
        label: format!("{label} {it}"),
        style: Style::Curve,
        data: (1..=cores).map(datum).collect(),
    });
    let guides = [
        Guide::Horizontal(10.0, label.into()),
        Guide::Horizontal(10.1, label.into()),
        Guide::Vertical(2.0, label.into()),
    ];
    Panel::Lines {
        x: Axis(label.into(), Scale::Whole),
        y: Axis(label.into(), if series.len() == 1 { Scale::Log } else { Scale::Linear }),
        series: series.collect(),
        guides: guides.into(),
    }
}

fn text_boxes(group: &usvg::Group, boxes: &mut Vec<usvg::Rect>) {
    for node in group.children() {
        match node {
            usvg::Node::Group(inner) => text_boxes(inner, boxes),
            usvg::Node::Text(text) => boxes.extend(text.flattened().abs_bounding_box()),
            _ => {}
        }
    }
}

fn assert_tidy(figure: &Figure) {
    let fonts = usvg::FontdbResolver::new(|| {
        let mut fonts = usvg::fontdb::Database::new();
        fonts.load_font_data(dejavu::sans::regular().to_vec());
        fonts
    });
    let tree = usvg::Tree::from_str(
        &figure.svg(),
        &usvg::Options::default(),
        &usvg::Resolvers { font: &fonts, ..Default::default() },
    )
    .unwrap();
    let mut boxes = Vec::new();
    text_boxes(tree.root(), &mut boxes);
    assert!(boxes.len() > 5);
    for (index, a) in boxes.iter().enumerate() {
        assert!(
            a.left() >= 0.0 && a.top() >= 0.0 && a.right() <= tree.size().width() && a.bottom() <= tree.size().height(),
            "{a:?} is clipped"
        );
        let overlaps = |b: &&usvg::Rect| {
            a.left() < b.right() && b.left() < a.right() && a.top() < b.bottom() && b.top() < a.bottom()
        };
        assert_eq!(boxes[..index].iter().find(overlaps), None, "{a:?} overlaps");
    }
}

#[test]
fn no_text_overlaps_or_is_clipped() {
    let long = "a very long label ".repeat(9);
    for (cores, series, label) in [(2, 1, "short"), (16, 8, long.as_str()), (128, 8, NASTY)] {
        let bar = |it: u32| Bar {
            category: format!("{label} {}", it / 2),
            series: format!("{label} {}", it % 2),
            value: (it != 1).then_some(it.into()),
            spread: Some(0.1),
        };
        let names = || (0..series).map(|it| format!("{label} {it}"));
        let grid = Panel::Grid {
            label: label.into(),
            columns: names().collect(),
            rows: names().map(|name| (name, vec![Some(123.4); series as usize])).collect(),
        };
        let bars = Panel::Bars { axis: label.into(), bars: (0..2 * series).map(bar).collect() };
        for panels in [vec![lines(cores, series, label, |x| x.min(9.0)); 2], vec![bars], vec![grid; 2]] {
            let mut figure = Figure::new(label, &long, panels);
            assert_tidy(&figure);
            figure.size = Some((640, 100));
            assert_tidy(&figure);
        }
    }
}

#[test]
fn bubbles_in_one_spot_all_keep_their_whole_names() {
    let limit = |(value, is_slope): (f64, bool)| Limit {
        label: format!("limit of {value}"),
        value,
        is_slope,
        is_main: is_slope,
    };
    let limits = [(20.0, true), (21.0, true), (300.0, true), (80.0, false), (10.0, false), (10.5, false)].map(limit);
    let bubble = |number: usize| Bubble {
        label: format!("CalcMonotonicQGradientsForElems [region {number}]"),
        series: "after".into(),
        x: (number != 3).then_some(0.2),
        y: 3.0,
        y_range: Some([0.0, 4.0]),
        size: 0.1,
        from: number.checked_sub(1),
    };
    let bubbles = Vec::from_iter((0..10).map(bubble));
    let figure = Figure::new(
        "",
        "",
        vec![Panel::Scatter { x: NASTY.into(), y: "y".into(), limits: limits.to_vec(), bubbles: bubbles.clone() }],
    );
    assert_tidy(&figure);
    let labels = bubbles.iter().map(|it| &it.label).chain(limits.iter().map(|it| &it.label));
    labels.for_each(|label| assert!(figure.svg().contains(label), "{label}"));
    let mut narrow = Figure::new(NASTY, NASTY, [figure.panels, vec![lines(16, 3, "short", |x| x)]].concat());
    narrow.size = Some((420, 4000));
    assert_tidy(&narrow);
}

#[test]
fn users_text_stays_text_and_the_bytes_repeat() {
    let figure = Figure::new(NASTY, NASTY, vec![lines(4, 2, NASTY, |x| x)]);
    assert!(figure.svg().contains("=&lt;b&gt; &amp;") && figure.svg().matches("</svg>").count() == 1);
    assert!(figure.png().unwrap().starts_with(b"\x89PNG") && figure.png().unwrap() == figure.png().unwrap());
}

#[test]
fn values_that_cannot_be_drawn_are_left_out() {
    let odd: [fn(f64) -> f64; 5] = [|_| f64::NAN, |_| f64::INFINITY, |x| -x, |_| 0.0, |_| 1e-300];
    for (y, cores) in odd.into_iter().flat_map(|y| [(y, 0), (y, 1), (y, 3)]) {
        let svg = Figure::new("", "", vec![lines(cores, 1, "x", y)]).svg();
        assert!(svg.ends_with("</svg>\n") && !svg.contains("NaN"));
    }
}
