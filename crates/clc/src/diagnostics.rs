//! Collects errors and warnings, and renders the build log.

use crate::source::{Sources, Span};
use crate::warning::{Levels, Warning};
use crate::{Options, limits};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use std::fmt::Display;

/// Proof that an error is in the log.
#[derive(Clone, Copy, Debug)]
pub struct Reported(());

pub type Result<T = ()> = std::result::Result<T, Reported>;

struct Message {
    is_error: bool,
    span: Span,
    text: String,
    note: Option<(Span, &'static str)>,
}

/// The messages so far.
pub struct Diagnostics {
    messages: Vec<Message>,
    errors: usize,
    /// How many of the errors are warnings.
    promoted: usize,
    /// What becomes of warnings at the place that is being read.
    pub levels: Levels,
    no_warnings: bool,
    gave_up: bool,
}

impl Diagnostics {
    pub fn new(options: &Options) -> Diagnostics {
        let levels = Levels::new(&options.warning_switches);
        Diagnostics {
            messages: Vec::new(),
            errors: 0,
            promoted: 0,
            levels,
            no_warnings: options.no_warnings,
            gave_up: false,
        }
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Whether there has been an error that is more than a warning which was made one.
    pub fn has_faults(&self) -> bool {
        self.errors > self.promoted
    }

    /// Succeeds if there has been no error.
    pub fn check(&self) -> Result {
        if self.has_errors() { Err(Reported(())) } else { Ok(()) }
    }

    /// Fails if it is no use to carry on after the errors so far.
    pub fn carry_on(&self) -> Result {
        if self.gave_up { Err(Reported(())) } else { Ok(()) }
    }

    #[cold]
    pub fn error(&mut self, span: Span, text: String) -> Reported {
        self.push(Message { is_error: true, span, text, note: None })
    }

    /// An error that also points at an earlier declaration.
    #[cold]
    pub fn conflict(&mut self, span: Span, text: String, earlier: Span) -> Reported {
        let note = Some((earlier, "it conflicts with this"));
        self.push(Message { is_error: true, span, text, note })
    }

    /// An error after which compilation stops.
    #[cold]
    pub fn fatal(&mut self, span: Span, text: String) -> Reported {
        let reported = self.error(span, text);
        self.gave_up = true;
        reported
    }

    /// Stops because `what` has passed its limit.
    #[cold]
    pub fn limit(&mut self, span: Span, what: &str, limit: impl Display) -> Reported {
        self.fatal(span, format!("{what} exceeds the limit of {limit}"))
    }

    /// Stops if `amount`, which `what` names, has passed its limit.
    #[inline]
    pub fn within<T: Ord + Display>(
        &mut self,
        limit: T,
        amount: T,
        what: &str,
        span: Span,
    ) -> Result {
        if amount <= limit { Ok(()) } else { Err(self.limit(span, what, limit)) }
    }

    /// Whether it is any use to look for this mistake.
    pub fn heeds(&self, warning: Warning) -> bool {
        !self.no_warnings && self.levels.is_on(warning)
    }

    #[cold]
    pub fn warn(&mut self, warning: Warning, span: Span, text: String) {
        self.warn_with_note(warning, span, text, None);
    }

    #[cold]
    pub fn warn_with_note(
        &mut self,
        warning: Warning,
        span: Span,
        text: String,
        note: Option<(Span, &'static str)>,
    ) {
        let is_error = self.levels.is_error(warning);
        if self.heeds(warning) && (is_error || self.messages.len() - self.errors < limits::MESSAGES)
        {
            let text = format!("{text} [-W{}]", warning.name());
            self.promoted += usize::from(is_error);
            self.push(Message { is_error, span, text, note });
        }
    }

    fn push(&mut self, message: Message) -> Reported {
        if !self.gave_up {
            if message.is_error {
                self.errors += 1;
            }
            self.messages.push(message);
            self.gave_up = self.errors >= limits::MESSAGES;
        }
        Reported(())
    }

    pub fn render(&self, sources: &Sources) -> String {
        let mut log = String::new();
        for message in &self.messages {
            let level = if message.is_error { Level::ERROR } else { Level::WARNING };
            let mut groups = vec![located(sources, level, &message.text, message.span.at)];
            let Span { at, spelled } = message.span;
            if spelled != at && spelled != 0 {
                groups.push(located(sources, Level::NOTE, "expanded from this macro", spelled));
            }
            if let Some((span, note)) = message.note.filter(|(span, _)| span.at != 0) {
                groups.push(located(sources, Level::NOTE, note, span.at));
            }
            log += &Renderer::plain().render(&groups);
            log.push('\n');
        }
        if self.errors >= limits::MESSAGES {
            log += "error: too many errors, so the rest of the source was not read\n";
        }
        log
    }
}

/// A title above the source line, in which the token at `position` is marked.
fn located<'a>(sources: &'a Sources, level: Level<'a>, title: &'a str, position: u32) -> Group<'a> {
    /// How much of a line is shown after the token.
    const TRAILING_BYTES: usize = 200;
    let title = level.primary_title(title);
    if position == 0 {
        return Group::with_title(title);
    }
    let place = sources.place(position);
    let (before, rest) = place.text.split_at((position - place.start) as usize);
    let rest = rest[..rest.len().min(TRAILING_BYTES)].trim_ascii_end();
    let (token, after) =
        rest.split_at(if rest.is_empty() { 0 } else { crate::lexer::scan(rest).1 });
    let [before, token, after] = [before, token, after].map(String::from_utf8_lossy);
    let marked = AnnotationKind::Primary.span(before.len()..before.len() + token.len());
    let line = format!("{before}{token}{after}");
    title.element(
        Snippet::source(line).line_start(place.line as usize).path(place.name).annotation(marked),
    )
}
