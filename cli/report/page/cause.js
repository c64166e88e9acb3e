// Why it was slow: the verdict in a sentence, and the split of the delay.

/** The states of a thread, by their names in incident.json. */
const STATES = new Map([
    ["on_cpu", "on a CPU"],
    ["blocked", "blocked"],
    ["waiting", "waiting for a CPU"],
    ["unaccounted", "unaccounted for"],
]);

/** @param {Fields} cause @returns {string} */
function argumentsSentence(cause) {
    const ns = asNumber(asFields(cause.replay).duration_ns);
    const replayed = ns ? `replayed by itself, it takes ${durationText(ns)}` : "";

    return joined(": ", "The call is slow for these arguments", replayed);
}

/** @param {Fields} cause @returns {string} */
function faultsSentence(cause) {
    return `The thread took ${cause.faults_at_least === true ? "at least " : ""}` +
        `${countText(asNumber(cause.minor_faults))} minor and ` +
        `${countText(asNumber(cause.major_faults))} major page faults`;
}

/** @param {Fields} cause @returns {string} */
function blockedSentence(cause) {
    return joined(
        ", ", joined(" in ", "The thread was blocked", asText(cause.syscall)),
        led("on a mutex held by", taskText(cause.holder)),
        led("and was woken by", taskText(cause.woken_by)));
}

/** @param {Fields} cause @returns {string} */
function computeSentence(cause) {
    const first = asList(cause.functions)[0];

    return joined(", most often in ", "The thread was computing", first ? functionText(first) : "");
}

/** @type {Map<string, (cause: Fields) => string>} */
const SENTENCES = new Map([
    ["arguments", argumentsSentence],
    ["compute", computeSentence],
    ["blocked", blockedSentence],
    ["faults", faultsSentence],
    [
        "preempted",
        (cause) => joined(" to ", "The thread lost its CPU", taskText(cause.preempted_by))
    ],
    ["interrupted", () => "An interrupt or the hypervisor took the time"],
    ["unknown", () => "The cause is not known"],
]);

/** @param {Fields} cause @returns {?HTMLElement} */
function verdictLine(cause) {
    const verdict = asText(cause.verdict);
    const sentence = joined(": ", SENTENCES.get(verdict)?.(cause) ?? "", asText(cause.reason));

    if (!verdict)
        return null;
    return html("p", "verdict", html("span", "badge", verdict), " ", sentence && `${sentence}.`);
}

/** @param {Fields} cause @returns {?HTMLElement} */
function splitBar(cause) {
    const parts = [...STATES]
                      .map(([state, words]) => ({state, words, ns: asNumber(cause[`${state}_ns`])}))
                      .filter(({ns}) => ns > 0);
    const total = parts.reduce((sum, {ns}) => sum + ns, 0);
    const bar =
        parts.map(({state, ns}) => html("i", {class: state, style: `flex: ${100 * ns / total}`}));
    const labels = legend(
        parts.map(({state,
                    words,
                    ns}) => [state, `${durationText(ns)} ${words} (${percentText(ns, total)})`]));

    if (cause.source === "counters")
        labels.append(html("span", "", "estimated from counters"));
    return parts.length ? html("div", "", html("div", "split", ...bar), labels) : null;
}
