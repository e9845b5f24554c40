//! What a key or a job has just had to say.

use crate::base::diag::Diagnostic;
use crate::view::Rating;

/// A message that stays until the next key.
pub struct Notice {
    pub rating: Option<Rating>,
    pub headline: String,
    pub details: Vec<String>,
}

impl Notice {
    pub fn plain(headline: impl Into<String>) -> Notice {
        Notice { rating: None, headline: headline.into(), details: Vec::new() }
    }

    pub fn good(headline: impl Into<String>) -> Notice {
        Notice { rating: Some(Rating::Good), ..Notice::plain(headline) }
    }
}

impl From<&Diagnostic> for Notice {
    fn from(error: &Diagnostic) -> Notice {
        let place = error.place.as_ref().filter(|place| !place.file.is_empty());
        let at = place.map(|place| format!("{}:{}:{}: ", place.file, place.line, place.column)).unwrap_or_default();
        let quoted = place.map(|place| place.source_line.trim().to_owned()).filter(|line| !line.is_empty());
        let details = quoted.into_iter().chain(error.notes.iter().cloned()).collect();
        Notice { rating: Some(Rating::Bad), headline: at + &error.message, details }
    }
}
