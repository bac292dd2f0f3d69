//! The names under which a table can list a recorded model. Each rule is a known spelling of the
//! same model, never a guess from likeness.

/// Each maker of models that LiteLLM lists under a prefix, and how its models' names start.
const MAKERS: [(&str, &[&str]); 7] = [
    ("zai", &["glm-"]),
    ("moonshot", &["kimi-", "moonshot-"]),
    ("minimax", &["minimax-"]),
    ("deepseek", &["deepseek-"]),
    ("xai", &["grok-"]),
    ("dashscope", &["qwen", "qwq-"]),
    ("mistral", &["mistral-", "codestral-", "devstral-", "magistral-", "ministral-"]),
];

/// The prefixes that leave a model's price as its maker lists it. A router passes these makers'
/// prices on; what it asks for a model with open weights depends on who hosts it.
const LIST_PRICED: [&str; 7] =
    ["anthropic", "openai", "google", "gemini", "models", "x-ai", "vertex_ai"];

/// The providers that run a model on the user's own machine, where no list price applies.
const LOCAL: [&str; 5] = ["ollama", "lmstudio", "llama.cpp", "llamacpp", "vllm"];

/// The first thing that `find` has for a name of `model`, the most specific name first.
pub(super) fn look_up<T>(
    provider: Option<&str>,
    model: &str,
    find: &impl Fn(&str) -> Option<T>,
) -> Option<T> {
    let under = |prefix: &str, name: &str| find(&[prefix, "/", name].concat());
    let at_provider = provider.and_then(|provider| under(provider, model));
    if let Some(found) = at_provider.or_else(|| find(model)) {
        return Some(found);
    }
    if provider.is_some_and(|provider| LOCAL.contains(&provider)) {
        return None;
    }
    if let Some(name) = model.strip_suffix("[1m]").filter(|name| !name.ends_with(']')) {
        return look_up(provider, name, find);
    }
    if model.starts_with("arn:") {
        return find(model.rsplit_once('/')?.1);
    }
    if model.contains('@') {
        return under("vertex_ai", model).or_else(|| find(&model.replace('@', "-")));
    }
    let routed = model.strip_prefix("openrouter/").unwrap_or(model);
    let Some((prefix, name)) = routed.split_once('/') else { return at_maker(model, find) };
    let is_makers = LIST_PRICED.contains(&prefix) || is_maker(prefix);
    let listed = || find(name).or_else(|| at_maker(name, find));
    under("openrouter", routed).or_else(|| is_makers.then(listed)?)
}

/// Whether `prefix` is a maker's whose API ignores the case of a model's name.
pub(super) fn is_maker(prefix: &str) -> bool {
    MAKERS.iter().any(|(maker, _)| *maker == prefix)
}

/// What `find` has for a bare name as its maker spells it.
fn at_maker<T>(name: &str, find: &impl Fn(&str) -> Option<T>) -> Option<T> {
    if name.starts_with("claude-") {
        // OpenRouter and Copilot write the version with a dot.
        return find(&name.replace('.', "-"));
    }
    let name = name.to_ascii_lowercase();
    let makes = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let (maker, _) = MAKERS.iter().find(|(_, starts)| makes(starts))?;
    find(&[maker, "/", &name].concat())
}
