//! A sheet as a TikZ picture, which needs only `\usepackage{tikz}`.

use std::collections::BTreeSet;

use super::sheet::{Anchor, Form, Position, Shape, Sheet, Stroke};

/// A pixel, in TeX's points.
const POINTS: f64 = 0.75;

pub fn tikz(sheet: &Sheet) -> String {
    let colours =
        sheet.shapes.iter().flat_map(|shape| [shape.fill, shape.stroke.map(|stroke| stroke.colour)]).flatten();
    let define = |colour: &str| format!("\\definecolor{{c{colour}}}{{HTML}}{{{}}}\n", colour.to_uppercase());
    format!(
        "% Made with scopex. It needs \\usepackage{{tikz}}.\n\
         \\begin{{tikzpicture}}[x={POINTS}pt, y=-{POINTS}pt, line cap=round, inner sep=0pt, \
         font=\\ttfamily\\fontsize{{10}}{{12}}\\selectfont]\n{}{}\\end{{tikzpicture}}\n",
        colours.collect::<BTreeSet<_>>().into_iter().map(define).collect::<String>(),
        sheet.shapes.iter().map(command).collect::<String>()
    )
}

/// Text that stays text: TeX, and babel in some languages, give most punctuation a meaning.
fn escaped(text: &str) -> String {
    let letter = |c: char| match c {
        '↓' => "$\\downarrow$".to_owned(),
        '↑' => "$\\uparrow$".to_owned(),
        '→' => "$\\rightarrow$".to_owned(),
        '←' => "$\\leftarrow$".to_owned(),
        _ if c.is_ascii_alphanumeric() || " ()[]=+-*/,.".contains(c) || "ÄÖÜäöüßÀÉàáâçèéêíñóôú".contains(c) => {
            c.to_string()
        }
        _ if c.is_ascii_graphic() => format!("\\symbol{{{}}}", c as u32),
        _ => format!("(U+{:04X})", c as u32),
    };
    text.chars().map(letter).collect()
}

fn command(Shape { form, points, fill, stroke }: &Shape) -> String {
    let pair = |(x, y): &Position| format!("({x:.1},{y:.1})");
    let pairs: Vec<String> = points.iter().map(pair).collect();
    let mut paint: Vec<String> = fill.iter().map(|colour| format!("fill=c{colour}")).collect();
    if let Some(Stroke { colour, width, dashes }) = stroke {
        paint.push(format!("draw=c{colour}, line width={:.2}pt", width * POINTS));
        paint.extend(
            dashes.map(|(dash, gap)| format!("dash pattern=on {:.2}pt off {:.2}pt", dash * POINTS, gap * POINTS)),
        );
    }
    let path = match form {
        Form::Text(text, anchor) => {
            let anchor = match anchor {
                Anchor::Start => "base west",
                Anchor::Middle => "base",
                Anchor::End => "base east",
            };
            let colour = fill.map(|colour| format!(", text=c{colour}")).unwrap_or_default();
            return format!("\\node[anchor={anchor}{colour}] at {} {{{}}};\n", pairs[0], escaped(text));
        }
        Form::Circle(radius) => format!("{} circle[radius={:.2}pt]", pairs[0], radius * POINTS),
        Form::Polygon => pairs.join(" -- ") + " -- cycle",
        Form::Line => pairs.join(" -- "),
        // TikZ has only cubic curves.
        Form::Curve => {
            let control = |end: Position| pair(&((end.0 + 2.0 * points[1].0) / 3.0, (end.1 + 2.0 * points[1].1) / 3.0));
            format!("{} .. controls {} and {} .. {}", pairs[0], control(points[0]), control(points[2]), pairs[2])
        }
    };
    format!("\\path[{}] {path};\n", paint.join(", "))
}
