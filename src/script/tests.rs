use super::*;
use crate::base::input::Input;
use crate::explore::Session;

fn parsed(text: &str) -> Vec<Command> {
    parse_script("test", text).unwrap()
}

#[test]
fn every_example_is_legal_and_prints_as_it_parses() {
    for spec in COMMANDS {
        let script = parsed(spec.example);
        assert_eq!(one_line(&script), spec.example);
        assert!(script[script.len() - 1].to_string().starts_with(spec.name));
        // Its file comes from `emit jscop`; the tests of the formats cover it.
        if spec.name != "import" {
            let state = Session::open(&Input::named(spec.example_kernel)).unwrap().state(&script).unwrap();
            assert!(state.judgement().is_legal(), "{}", spec.example);
            assert_eq!(state.ast().unwrap().kept_serial, [], "{}", spec.example);
        }
    }
}

#[test]
fn the_manual_lists_the_table() {
    let cell = |text: &str| text.replace('|', "\\|");
    let row = |spec: &Spec| {
        format!("| `{}` | {} | {}: `{}` |\n", cell(spec.usage), spec.summary, spec.example_kernel, spec.example)
    };
    let table: String = COMMANDS.iter().map(row).collect();
    assert!(include_str!("../../docs/commands.md").contains(&table), "docs/commands.md must hold:\n{table}");
}
