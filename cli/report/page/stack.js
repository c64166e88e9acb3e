// Stacks, with the source around each frame.

const START_UP = /^(_start|__libc_start_\w+|_*clone3?|start_thread)$/;

/**
 * @param {Fields[]} frames innermost first
 * @returns {Fields[]} without those by which libc starts every program or thread
 */
function withoutStartUp(frames) {
    let count = frames.length;

    while (count > 1 && START_UP.test(asText(frames[count - 1]?.function)))
        count--;
    return frames.slice(0, count);
}

/**
 * @param {Fields} frame
 * @param {number} context lines to each side
 * @param {unknown} time of the incident
 * @returns {?HTMLElement}
 */
function sourceLines(frame, context, time) {
    const quote = report.quotes.find(({file}) => file === frame.file);
    const line = asNumber(frame.line);
    const lines = quote?.lines.filter(([number]) => Math.abs(number - line) <= context) ?? [];

    if (!quote || !lines.some(([number]) => number === line))
        return null;

    const rows = lines.map(
        ([number, text]) =>
            html("div", number === line ? "here" : "", html("span", "", `${number}`), text));
    const isNewer = quote.modified * 1e3 > Date.parse(asText(time));

    return html(
        "div", "", html("div", "source", ...rows),
        note(isNewer ? `${quote.from} is newer than the incident: its lines may have moved.` : ""));
}

/** @param {Fields} frame @returns {HTMLElement} */
function frameLine(frame) {
    const title = joined("\n", asText(frame.file), asText(frame.module));

    return html(
        "span", {class: "frame", title}, html("code", "", functionText(frame)), " ",
        html(
            "span", "dim",
            joined(", ", placeText(frame), frame.inlined === true ? "inlined" : "")));
}

/**
 * The innermost frame that has source is open.
 * @param {Fields} owner of a `stack`
 * @param {unknown} time of the incident
 * @returns {?HTMLElement}
 */
function stackList(owner, time) {
    const items = withoutStartUp(asList(owner.stack)).map((frame) => {
        const source = sourceLines(frame, 3, time);

        return source
            ? html("li", "", html("details", "", html("summary", "", frameLine(frame)), source))
            : html("li", "bare", frameLine(frame));
    });
    const list = fill(html("ol", "stack"), "", items);

    list.querySelector("details")?.setAttribute("open", "");
    if (owner.stack_truncated === true)
        list.append(html("li", "bare dim", "the outer frames could not be read"));
    return items.length ? list : null;
}

/** @param {Profile} profile @param {Stack} stack @returns {Fields[]} innermost first */
function framesOf(profile, stack) {
    return withoutStartUp(stack.frames.map((index) => asFields(profile.frames[index])));
}

/**
 * The slow thread's most frequent stack.
 * @param {Profile} profile
 * @returns {{stack: Fields[], count: number, total: number}}
 */
function hottestStack(profile) {
    const own = profile.stacks.filter((stack) => !stack.holder).sort((a, b) => b.count - a.count);

    return {
        stack: own[0] ? framesOf(profile, own[0]) : [],
        count: own[0]?.count ?? 0,
        total: own.reduce((sum, {count}) => sum + count, 0),
    };
}
