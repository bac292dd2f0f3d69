//! The page's files, built into the program.

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../assets/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embed![
    "index.html",
    "icon.svg",
    "base.css",
    "parts.css",
    "charts.css",
    "conversation.css",
    "reports.css",
    "hunks.css",
    "api.js",
    "app.js",
    "chart-input.js",
    "charts.js",
    "dom.js",
    "filters.js",
    "format.js",
    "history.js",
    "hunks.js",
    "keys.js",
    "lazy.js",
    "links.js",
    "markdown.js",
    "parts.js",
    "refresh.js",
    "routes.js",
    "table.js",
    "views/call.js",
    "views/conversation.js",
    "views/entries.js",
    "views/files.js",
    "views/marks.js",
    "views/residue.js",
    "views/session.js",
    "views/turn.js",
    "views/blame.js",
    "views/cost-chart.js",
    "views/limits.js",
    "views/marked.js",
    "views/outcomes.js",
    "views/reports.js",
    "views/search.js",
    "views/tokens.js",
    "views/tools.js",
    "views/waste.js",
    "views/workspace.js",
    "views/workspaces.js",
];

/// The content type and the body of the file at this path of the site.
pub fn find(path: &str) -> Option<(&'static str, &'static str)> {
    let wanted = if path == "/" { "index.html" } else { path.strip_prefix("/assets/")? };
    let (name, body) = FILES.iter().find(|(name, _)| *name == wanted)?;
    let content_type = match name.rsplit('.').next()? {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some((content_type, body))
}
