//! What the Domain pane asks for and draws.
