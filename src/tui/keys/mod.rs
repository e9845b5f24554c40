//! The tables of keys, behind dispatch, the hints, the help screen and `docs/keys.md`.

pub mod binding;

use self::binding::{Binding, bind};
use crate::tui::layout::Pane;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Opens the command line on this schedule command, filled in for the selected loop.
    Prefill(&'static str),
    /// Opens the command line on this text.
    Type(&'static str),
    Menu,
    MoveLoop {
        inward: bool,
    },
    Resize {
        up: bool,
    },
    Undo,
    Redo,
    DeleteStep,
    Accept,
    Alternative,
    Witness,
    Reshape,
    WholeCode,
    Verify,
    Bench,
    Patch,
    Polly,
    NextForm,
    DebugInfo,
    LlvmVectorizers,
    Explain,
    Compare,
    Info,
    Study,
    Lesson,
    Answer,
    Save,
    Focus(Pane),
    NextPane(isize),
    Zoom,
    Rows(isize),
    Pages(isize),
    Columns(isize),
    Search,
    SearchAgain {
        forward: bool,
    },
    Fold,
    Copy,
    Edit,
    Open,
    Regions,
    NextTheme,
    Help,
    Cancel,
    Interrupt,
    Redraw,
    Suspend,
    Quit,
}

use Action::*;

pub const TRANSFORM: &[Binding<Action>] = &[
    bind("t", Prefill("tile"), "tile", "tile the selected loop and those inside it"),
    bind("i", Prefill("interchange"), "interchange", "interchange the selected loop with its neighbour"),
    bind("v", Prefill("vectorize"), "vectorize", "vectorize the selected loop"),
    bind("Space", Menu, "more", "choose any other transformation by one more letter"),
    bind(":", Type(""), "command", "open the command line"),
    bind("r", Reshape, "reshape", "reshape the picture by hand: shift, skew, interchange or tile"),
    bind("J", MoveLoop { inward: true }, "", "move the selected loop inward"),
    bind("K", MoveLoop { inward: false }, "", "move the selected loop outward"),
    bind("+ =", Resize { up: true }, "larger", "raise the size, width or factor of the last or selected step"),
    bind("-", Resize { up: false }, "smaller", "lower it"),
    bind("u", Undo, "undo", "undo"),
    bind("U Ctrl-r", Redo, "redo", "redo"),
    bind("x Delete", DeleteStep, "delete", "delete the last or selected step"),
    bind("Enter", Accept, "apply", "apply the offered repair or fix; in Steps, go to that step"),
    bind("a", Alternative, "", "in the review, apply the other script on offer"),
    bind("w", Witness, "show why", "draw the two instances that make the schedule illegal"),
];

pub const INSPECT: &[Binding<Action>] = &[
    bind("e", Explain, "explain", "explain the AST or IR line under the cursor, or stop"),
    bind("c", Compare, "compare", "show before and after side by side; in Steps, compare with that step"),
    bind("I", Info, "info", "show assumptions, domains, dependences and the whole verdict"),
    bind("s 8", Study, "study", "study the dependence table, graph, counts, matrices, bounds, auto and cost"),
    bind("o", NextForm, "O3/asm", "show emitted IR, optimised IR or assembly"),
    bind("W", WholeCode, "whole", "show the IR's addresses and flags, and the AST's bounds in place; or stop"),
    bind("O", Type("cpu "), "cpu", "compile for another CPU"),
    bind("L", LlvmVectorizers, "LLVM vectorizers", "switch LLVM's own vectorizers on or off"),
    bind("D", DebugInfo, "debug info", "show or strip debug info"),
    bind("H", Lesson, "lesson", "show the lesson again, with a hint; or choose a lesson"),
    bind("Q", Answer, "answer", "answer the lesson's next question"),
];

pub const RUN: &[Binding<Action>] = &[
    bind("V", Verify, "verify", "run the source and the schedule, and compare every output"),
    bind("b", Bench, "bench", "time the schedule beside the source"),
    bind("T", Type("tune 30"), "tune", "search for a faster script"),
    bind("p", Patch, "patch", "show the steps, or else the remedies, as a diff to apply"),
    bind("P", Polly, "Polly", "export for Polly, and show the clang command"),
    bind("S Ctrl-s", Save, "save", "save the steps as a script, or a homework as the file to hand in"),
    bind("X", Type("export "), "export", "export JSCOP, C, IR, a picture, a page and more"),
    bind("y", Copy, "copy", "copy the pane to the clipboard"),
    bind("E", Edit, "edit", "open the source in $EDITOR"),
    bind("F", Regions, "functions", "open another function or region of this file"),
    bind("Ctrl-o", Open, "open", "open another kernel or file"),
];

pub const MOVE: &[Binding<Action>] = &[
    bind("1", Focus(Pane::Source), "", "go to Source"),
    bind("2", Focus(Pane::Schedule), "", "go to Schedule"),
    bind("3", Focus(Pane::Steps), "", "go to Steps"),
    bind("4", Focus(Pane::Domain), "", "go to Domain"),
    bind("5", Focus(Pane::Ast), "", "go to AST"),
    bind("6", Focus(Pane::Ir), "", "go to IR"),
    bind("R 7", Focus(Pane::Review), "review", "go to the vectorization review"),
    bind("Tab", NextPane(1), "pane", "go to the next pane"),
    bind("Shift-Tab", NextPane(-1), "", "go to the pane before"),
    bind("z", Zoom, "zoom", "zoom the pane, or stop"),
    bind("Down j", Rows(1), "", "move down"),
    bind("Up k", Rows(-1), "", "move up"),
    bind("Right l", Columns(8), "", "scroll right"),
    bind("Left h", Columns(-8), "", "scroll left"),
    bind("PageDown Ctrl-d", Pages(1), "", "move a page down"),
    bind("PageUp Ctrl-u", Pages(-1), "", "move a page up"),
    bind("g Home", Rows(-FAR), "", "go to the top"),
    bind("G End", Rows(FAR), "", "go to the bottom"),
    bind("/", Search, "search", "search in the pane, or in the help or another page"),
    bind("n", SearchAgain { forward: true }, "", "go to the next match"),
    bind("N", SearchAgain { forward: false }, "", "go to the match before"),
    bind("f", Fold, "fold", "fold or unfold the block"),
];

pub const GENERAL: &[Binding<Action>] = &[
    bind("? F1", Help, "help", "show this help"),
    bind("Esc", Cancel, "cancel", "cancel a run; close a comparison, the zoom or the review"),
    bind("Ctrl-c", Interrupt, "", "cancel a run, or quit"),
    bind("Ctrl-t", NextTheme, "", "change to the next theme"),
    bind("Ctrl-l", Redraw, "", "redraw the screen"),
    bind("Ctrl-z", Suspend, "", "suspend"),
    bind("q", Quit, "quit", "quit, asking first if steps are unsaved"),
];

const FAR: isize = 1 << 30;

pub const GROUPS: [(&str, &[Binding<Action>]); 5] =
    [("Transform", TRANSFORM), ("Inspect", INSPECT), ("Run and export", RUN), ("Move", MOVE), ("General", GENERAL)];

/// The letter after Space for each schedule command.
pub const MENU: &[(&str, &str)] = &[
    ("t", "tile"),
    ("i", "interchange"),
    ("v", "vectorize"),
    ("s", "skew"),
    ("P", "permute"),
    ("M", "matrix"),
    ("w", "wavefront"),
    ("x", "diamond"),
    ("h", "shift"),
    ("r", "reverse"),
    ("f", "fuse"),
    ("d", "distribute"),
    ("D", "fission"),
    ("o", "reorder"),
    ("u", "unroll"),
    ("j", "jam"),
    ("p", "parallelize"),
    ("e", "peel"),
    ("l", "split"),
    ("g", "separate"),
    ("n", "rename"),
    ("k", "pack"),
    ("T", "transpose"),
    ("b", "pad"),
    ("X", "expand"),
    ("V", "privatize"),
    ("C", "contract"),
    ("O", "compute"),
    ("z", "partial"),
    ("y", "tail"),
    ("E", "embed"),
    ("L", "preload"),
    ("c", "predicate"),
    ("R", "recompute"),
    ("A", "assume"),
    ("m", "fastmath"),
    ("S", "schedule"),
    ("a", "auto"),
    ("I", "import"),
];

/// A way to reshape the picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Shift,
    Skew,
    Tile,
    Swap,
}

impl Tool {
    pub const ALL: [Tool; 4] = [Tool::Shift, Tool::Skew, Tool::Tile, Tool::Swap];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reshaping {
    Nudge { down: i64, across: i64 },
    Take(Tool),
    NextTool,
    LetGo,
    Cancel,
}

pub const RESHAPING: &[Binding<Reshaping>] = &[
    bind("m", Reshaping::Take(Tool::Shift), "shift", "move the statement's points, to shift them"),
    bind("s", Reshaping::Take(Tool::Skew), "skew", "pull the last row sideways or the last column down, to skew"),
    bind("t", Reshaping::Take(Tool::Tile), "tile", "size a rectangle, to tile"),
    bind("i", Reshaping::Take(Tool::Swap), "interchange", "swap the axes, to interchange"),
    bind("Tab", Reshaping::NextTool, "", "take the next of these"),
    bind("Left h", Reshaping::Nudge { down: 0, across: -1 }, "", "move, pull or size to the left"),
    bind("Right l", Reshaping::Nudge { down: 0, across: 1 }, "", "to the right"),
    bind("Up k", Reshaping::Nudge { down: -1, across: 0 }, "", "upward"),
    bind("Down j", Reshaping::Nudge { down: 1, across: 0 }, "", "downward"),
    bind("Enter", Reshaping::LetGo, "apply", "let go, which applies the command"),
    bind("Esc Ctrl-c u q", Reshaping::Cancel, "cancel", "put it back"),
];

/// What the mouse drags in the Domain pane, and what that does.
pub const GESTURES: [(&str, &str); 5] = [
    ("a point", "shift its statement"),
    ("the last row, sideways", "skew the loop that runs across"),
    ("the last column, up or down", "skew the loop that runs down"),
    ("an axis onto the other", "interchange the two loops"),
    ("from a gap, or with the right button", "tile by the rectangle that it sweeps"),
];

/// What a key does on the command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Editing {
    Submit,
    Close,
    Complete(isize),
    Up,
    Down,
    Recall(isize),
    Left,
    Right,
    WordLeft,
    WordRight,
    Start,
    End,
    DeleteBack,
    DeleteForward,
    DeleteWord,
    DeleteLine,
    DeleteRest,
}

pub const EDITING: &[Binding<Editing>] = &[
    bind("Tab", Editing::Complete(1), "complete", "take the next completion"),
    bind("Shift-Tab", Editing::Complete(-1), "", "take the completion before"),
    bind("Enter", Editing::Submit, "apply", "apply what the panes preview"),
    bind("Esc Ctrl-c", Editing::Close, "cancel", "close the command line"),
    bind("Up", Editing::Up, "", "raise the final number; on an empty line, recall the last command"),
    bind("Down", Editing::Down, "", "lower the final number, or go down the completions"),
    bind("Ctrl-p", Editing::Recall(1), "", "recall an earlier command"),
    bind("Ctrl-n", Editing::Recall(-1), "", "recall a later command"),
    bind("Left", Editing::Left, "", "move left"),
    bind("Right", Editing::Right, "", "move right"),
    bind("Ctrl-Left", Editing::WordLeft, "", "move a word left"),
    bind("Ctrl-Right", Editing::WordRight, "", "move a word right"),
    bind("Home Ctrl-a", Editing::Start, "", "go to the start"),
    bind("End Ctrl-e", Editing::End, "", "go to the end"),
    bind("Backspace Ctrl-h", Editing::DeleteBack, "", "delete the character before the cursor"),
    bind("Delete", Editing::DeleteForward, "", "delete the character under the cursor"),
    bind("Ctrl-w", Editing::DeleteWord, "", "delete the word before the cursor"),
    bind("Ctrl-u", Editing::DeleteLine, "", "delete all before the cursor"),
    bind("Ctrl-k", Editing::DeleteRest, "", "delete all from the cursor on"),
];

pub fn action(key: &str) -> Option<Action> {
    GROUPS.iter().find_map(|(_, table)| self::binding::lookup(table, key))
}

/// A key, and a word or two on what it does.
pub type Hint = (&'static str, &'static str);

pub fn hint_of<A>(binding: &Binding<A>) -> Hint {
    (binding.keys.split(' ').next().unwrap_or_default(), binding.hint)
}

pub fn hint(action: Action) -> Hint {
    let mut bindings = GROUPS.iter().flat_map(|(_, table)| table.iter());
    bindings.find(|binding| binding.action == action).map_or(("", ""), hint_of)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::script::COMMANDS;

    #[test]
    fn no_key_has_two_meanings() {
        let keys: Vec<&str> =
            GROUPS.iter().flat_map(|(_, table)| table.iter()).flat_map(|b| b.keys.split(' ')).collect();
        assert_eq!(keys.iter().collect::<BTreeSet<_>>().len(), keys.len());
        assert_eq!(MENU.iter().map(|(key, _)| key).collect::<BTreeSet<_>>().len(), MENU.len());
    }

    #[test]
    fn the_menu_has_every_command() {
        let listed: BTreeSet<&str> = MENU.iter().map(|(_, name)| *name).collect();
        assert_eq!(listed, COMMANDS.iter().map(|spec| spec.name).collect());
    }
}
