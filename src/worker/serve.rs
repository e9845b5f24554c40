//! The worker's own side: answers queries until its input ends.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::{Arc, mpsc};
use std::thread;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Message, Query, Reply, Source, Task, jobs, panes};
use crate::base::diag::{Diagnostic, Result};
use crate::explore::Session;
use crate::lessons::{self, Lesson, Work};
use crate::picture;
use crate::script::Command;

pub fn serve() -> Result<()> {
    let mut held = None;
    answer_each(|query: Query, send| {
        // What is run or exported is read afresh, even if a change to a file went unnoticed.
        held.take_if(|_| matches!(query.task, Task::Job { .. }));
        let reply = open(&mut held, &query.source).and_then(|session| {
            send(Message::Opened);
            answer(session, &query, send)
        });
        send(Message::Done(reply));
    })
}

/// Calls `answer` with each query, and with what sends a message to the client.
pub fn answer_each<Q: DeserializeOwned, M: Serialize>(mut answer: impl FnMut(Q, &dyn Fn(M))) -> Result<()> {
    let replies = take_stdout().map_err(|error| Diagnostic::new(format!("cannot reply: {error}")))?;
    let send = |message: M| {
        let line = serde_json::to_string(&message).expect("replies are plain data") + "\n";
        // If the client has gone, the thread that reads its queries ends this process.
        let _ = (&replies).write_all(line.as_bytes());
    };
    for line in queries() {
        answer(serde_json::from_str(&line).map_err(|error| Diagnostic::new(error.to_string()))?, &send);
    }
    Ok(())
}

/// Keeps the pipe for replies, so that what a library prints goes to stderr.
fn take_stdout() -> io::Result<File> {
    let replies = io::stdout().as_fd().try_clone_to_owned()?;
    nix::unistd::dup2_stdout(io::stderr())?;
    Ok(replies.into())
}

/// Reads on a thread of its own, to notice the client's death even in the middle of long work.
fn queries() -> mpsc::Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let _ = io::stdin().lines().map_while(io::Result::ok).try_for_each(|line| sender.send(line));
        // SAFETY: ends the process without running destructors, which the other thread's libraries could race with.
        unsafe { libc::_exit(0) }
    });
    receiver
}

/// A file that no longer opens leaves the last good session in place.
fn open<'a>(held: &'a mut Option<(Source, Session)>, source: &Source) -> Result<&'a Session> {
    if held.as_ref().is_none_or(|(opened, _)| opened != source) {
        *held = Some((source.clone(), Session::open(&source.input)?));
    }
    Ok(&held.as_ref().expect("just opened").1)
}

fn may_offer(lesson: &Option<Arc<Lesson>>, script: &[Command]) -> bool {
    lesson.as_ref().is_none_or(|lesson| lesson.repairs && lesson.permits(script).is_ok())
}

fn answer(session: &Session, Query { script, task, .. }: &Query, send: &dyn Fn(Message)) -> Result<Reply> {
    let state = || session.state(script);
    Ok(match task {
        Task::Open => Reply::Region(Arc::new(panes::region(session, &*state()?))),
        Task::Outline => Reply::Outcome(Arc::new(panes::outcome(session, script)?)),
        Task::Verdicts => Reply::Verdicts(Arc::new(panes::verdicts(&*state()?))),
        Task::Ast => Reply::Listing(Arc::new(panes::ast(&*state()?)?)),
        Task::Compile(target) => Reply::Listing(Arc::new(panes::compiled(&*state()?, target)?)),
        Task::Picture(request) => Reply::Picture(Arc::new(picture::draw(session, &*state()?, request)?)),
        Task::Facts => Reply::Facts(Arc::new(panes::facts(&*state()?)?)),
        Task::Repair(lesson) => Reply::Repair(Arc::new(session.repair(script)?.filter(|it| may_offer(lesson, it)))),
        Task::Review(lesson) => {
            let mut loops = panes::review(session, script)?;
            for fix in loops.iter_mut().flat_map(|it| [&mut it.fix, &mut it.alternative]) {
                fix.take_if(|fix| !may_offer(lesson, &[&script[..], &fix.commands].concat()));
            }
            Reply::Review(Arc::new(loops))
        }
        Task::Study(topic, timed) => Reply::Study(Arc::new(session.study(script, *topic, timed)?)),
        Task::Marks(lesson, answers) => {
            let work = Work { answers: answers.clone(), ..Work::default() };
            Reply::Marks(Arc::new(lesson.answer_key(session)?.mark(&work)))
        }
        Task::Cycles(target) => Reply::Text(Arc::new(panes::cycles(&*state()?, target)?)),
        Task::Explain(line) => Reply::Text(Arc::new(panes::explanation(line))),
        Task::Goals(lesson) => Reply::Goals(Arc::new(lessons::check(lesson, session, &*state()?)?)),
        Task::Job { job, target, allow_illegal } => {
            let setting = jobs::Setting { session, script, state: state()?, target, allow_illegal: *allow_illegal };
            setting.run(job, &|progress| send(Message::Progress(progress)))?
        }
    })
}
