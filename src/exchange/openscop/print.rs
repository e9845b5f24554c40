//! OpenScop as text.

use super::extensions::body_of;
use super::relation::{Block, Extension, Relation, RelationKind, numbered, row_text};
use crate::exchange::described::Source;

/// The reference library's line buffer holds 2048 bytes.
pub const LINE_BYTES: usize = 2000;

pub fn print(blocks: &[Block]) -> String {
    blocks.iter().fold("# Written by scopex\n".to_owned(), |text, block| text + &self::block(block))
}

fn block(block: &Block) -> String {
    let params = block.params.clone().unwrap_or_else(|| numbered("P", block.context.params));
    let mut text =
        format!("\n<OpenScop>\n\n# Language\n{}\n\n{}", block.language, relation(&block.context, &[], &params));
    text += &match &block.params {
        Some(names) => format!("# Parameters are named\n1\n<strings>\n{}\n</strings>\n\n", names.join(" ")),
        None => "# Parameters are not named\n0\n\n".to_owned(),
    };
    text += &format!("# Number of statements\n{}\n\n", block.statements.len());
    for (number, statement) in block.statements.iter().enumerate() {
        let body = body_of(statement, Source { name: "", text: "" }).ok().flatten();
        let iterators = body.map(|body| body.iterators).unwrap_or_default();
        let relations: Vec<_> =
            statement.domain.iter().chain(&statement.scattering).chain(&statement.accesses).collect();
        text +=
            &format!("# {} Statement {}\n# Number of relations\n{}\n\n", "=".repeat(40), number + 1, relations.len());
        text.extend(relations.into_iter().map(|each| relation(each, &iterators, &params)));
        text += &format!("# Number of statement extensions\n{}\n", statement.extensions.len());
        text.extend(statement.extensions.iter().map(extension));
        text += "\n";
    }
    text += &format!("# {} Extensions\n", "=".repeat(40));
    text.extend(block.extensions.iter().map(|each| extension(each) + "\n"));
    text + "</OpenScop>\n"
}

fn extension(Extension { uri, content, .. }: &Extension) -> String {
    format!("<{uri}>{content}</{uri}>\n")
}

fn relation(relation: &Relation, iterators: &[String], params: &[String]) -> String {
    let Relation { kind, outputs, inputs, parts, .. } = relation;
    let iterators = |count: usize| if iterators.len() == count { iterators.to_vec() } else { numbered("i", count) };
    let output_names = match kind {
        RelationKind::Context | RelationKind::Domain => iterators(*outputs),
        RelationKind::Scattering => numbered("c", *outputs),
        _ => std::iter::once("Arr".to_owned()).chain((1..*outputs).map(|at| format!("[{at}]"))).collect(),
    };
    let mut text = format!("{}\n", kind.word());
    if parts.len() > 1 {
        text += &format!("# Number of union parts\n{}\n", parts.len());
    }
    for part in parts {
        let names = [&output_names, &iterators(*inputs), &numbered("l", part.locals), params].concat();
        let columns = names.len() + 2;
        text += &format!("{} {columns} {outputs} {inputs} {} {}\n", part.rows.len(), part.locals, params.len());
        for row in &part.rows {
            let numbers: String = row.1.iter().map(|number| format!(" {number:4}")).collect();
            let comment = format!("    ## {}", row_text(row, &names));
            let comment = if numbers.len() + comment.len() < LINE_BYTES { comment.as_str() } else { "" };
            text += &format!("   {}{numbers}{comment}\n", u8::from(!row.0));
        }
    }
    text + "\n"
}
