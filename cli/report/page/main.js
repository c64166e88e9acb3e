// Shows the page that the address names: nothing, #incident/INDEX or #probe/INDEX.

/**
 * @param {string} href
 * @param {string} text
 * @param {string} key that follows it
 * @returns {HTMLElement}
 */
function keyLink(href, text, key) {
    return html("a", {href, "aria-keyshortcuts": key, title: `Key: ${key}`}, text);
}

/**
 * It keeps its place at either end of the list, so that repeated clicks hit nothing else.
 * @param {number|undefined} index
 * @param {string} text
 * @param {string} key
 * @returns {HTMLElement}
 */
function neighbour(index, text, key) {
    return index === undefined ? html("span", "dim", text)
                               : keyLink(`#incident/${index}`, text, key);
}

/** @param {Summary} summary @param {number} index @returns {Child[]} */
function incidentTrail(summary, index) {
    const order = report.findings.flatMap(({incidents}) => incidents);
    const place = order.indexOf(index);
    const probe = report.probes.findIndex(({name}) => name === summary.fields.probe);

    return [
        probe < 0 ? null : html("a", {href: `#probe/${probe}`}, asText(summary.fields.probe)),
        html("span", "dim place", `incident ${place + 1} of ${order.length}`),
        neighbour(order[place - 1], "Previous", "k"),
        neighbour(order[place + 1], "Next", "j"),
    ];
}

/** @returns {{trail: Child[], content: Child[]}} */
function currentPage() {
    const [, kind, number] = /^#(incident|probe)\/(\d+)$/.exec(location.hash) ?? [];
    const index = Number(number);
    const summary = kind === "incident" && report.incidents[index];
    const probe = kind === "probe" && report.probes[index];
    const home = keyLink("#", "Findings", "Escape");

    if (summary)
        return {
            trail: [home, ...incidentTrail(summary, index)],
            content: incidentPage(summary, index)
        };
    return probe ? {trail: [home], content: probePage(probe, index)}
                 : {trail: [], content: overviewPage()};
}

function repaint() {
    document.querySelector("canvas")?.dispatchEvent(new Event("repaint"));
}

/** Where each page was scrolled to when it was left. @type {Map<string, number>} */
const scrolled = new Map();

function showPage() {
    const {trail, content} = currentPage();
    const view = pagePart("view");

    view.replaceChildren();
    pagePart("trail").replaceChildren();
    pagePart("tip").hidden = true;
    fill(pagePart("trail"), "", trail);
    fill(view, "", content);

    const title = view.querySelector("h1");

    document.title = `${title?.textContent} · slowtrap`;
    title?.setAttribute("tabindex", "-1");
    title?.focus({preventScroll: true});
    scrollTo(0, scrolled.get(location.hash) ?? 0);
    repaint();
}

/** @param {KeyboardEvent} event */
function followKey(event) {
    const link = [...pagePart("trail").querySelectorAll("a")].find(
        (a) => a.getAttribute("aria-keyshortcuts") === event.key);

    if (!event.ctrlKey && !event.altKey && !event.metaKey)
        link?.click();
}

/** @param {boolean} isDark */
function setTheme(isDark) {
    document.documentElement.classList.toggle("dark", isDark);
    pagePart("theme").textContent = isDark ? "Light" : "Dark";
    pagePart("theme").onclick = () => setTheme(!isDark);
    repaint();
}

/** Code is slowest on its first run, so that run is made before anybody waits for it. */
function warmUp() {
    if (report.incidents[0])
        incidentPage(report.incidents[0], 0);
}

function start() {
    const prefersDark = matchMedia("(prefers-color-scheme: dark)");

    history.scrollRestoration = "manual";
    prefersDark.onchange = () => setTheme(prefersDark.matches);
    addEventListener("keydown", followKey);
    addEventListener("resize", repaint);
    addEventListener("hashchange", ({oldURL}) => {
        scrolled.set(new URL(oldURL).hash, scrollY);
        showPage();
    });
    setTheme(prefersDark.matches);
    showPage();
    window.requestIdleCallback?.(warmUp);
}

// By then the scripts that follow this one have run too.
addEventListener("DOMContentLoaded", start);
