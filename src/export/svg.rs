//! A sheet as SVG.

use super::escaped;
use super::sheet::{Anchor, Form, MARGIN, Shape, Sheet, Stroke};

pub fn svg(sheet: &Sheet, title: &str) -> String {
    let (width, height) = ((sheet.width + MARGIN).ceil(), (sheet.height + MARGIN).ceil());
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"
role="img" font-family="ui-monospace, 'DejaVu Sans Mono', Menlo, Consolas, monospace" font-size="13">
<title>{}</title>
<rect width="100%" height="100%" fill="#fff"/>
{}</svg>
"##,
        escaped(title),
        sheet.shapes.iter().map(element).collect::<String>()
    )
}

fn element(Shape { form, points, fill, stroke }: &Shape) -> String {
    let mut paint = fill.map_or(r#"fill="none""#.to_owned(), |colour| format!(r##"fill="#{colour}""##));
    if let Some(Stroke { colour, width, dashes }) = stroke {
        paint += &format!(r##" stroke="#{colour}" stroke-width="{width}" stroke-linecap="round""##);
        paint.extend(dashes.map(|(dash, gap)| format!(r#" stroke-dasharray="{dash} {gap}""#)));
    }
    let ((x, y), pairs) = (points[0], points.iter().map(|(x, y)| format!("{x:.1} {y:.1}")).collect::<Vec<_>>());
    let path = match form {
        Form::Text(text, anchor) => {
            let anchor = match anchor {
                Anchor::Start => "start",
                Anchor::Middle => "middle",
                Anchor::End => "end",
            };
            return format!(
                "<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\" {paint}>{}</text>\n",
                escaped(text)
            );
        }
        Form::Circle(radius) => return format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius}\" {paint}/>\n"),
        Form::Polygon => pairs.join("L") + "z",
        Form::Line => pairs.join("L"),
        Form::Curve => format!("{}Q{} {}", pairs[0], pairs[1], pairs[2]),
    };
    format!("<path d=\"M{path}\" {paint}/>\n")
}
