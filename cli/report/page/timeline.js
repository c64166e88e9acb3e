// The timeline of all threads, and how it is zoomed, panned and asked.

const MAX_TIMELINE_HEIGHT = 560;
const MIN_VIEW_NS = 20;

class TimelineView {
    /** @param {Layout} layout @param {number} slowNs */
    constructor(layout, slowNs) {
        const first = Math.min(0, layout.bars[0]?.start ?? 0);
        const last = layout.bars.reduce((latest, bar) => Math.max(latest, bar.end), 0);

        this.layout = layout;
        this.slowNs = slowNs;
        this.first = first;
        this.last = last;
        /** @type {Viewport} */
        this.view = {from: first, to: last, top: 0};
        this.canvas = html("canvas", "");
        this.box = html(
            "div", {
                class: "timeline",
                tabindex: 0,
                role: "application",
                "aria-label": "Timeline of all threads"
            },
            html("div", {style: `height: ${layout.height}px`}, this.canvas));
        this.range = html("output", "dim");
        this.status = html("p", {class: "status", "aria-live": "polite"});
        this.painter = new Painter(this.canvas, layout, this.view);
        this.canvas.style.height = this.box.style.height =
            `${Math.min(layout.height, MAX_TIMELINE_HEIGHT)}px`;
        this.listen();
        this.showBreach();
    }

    /** @param {number} from @param {number} to */
    show(from, to) {
        const whole = Math.max(this.last - this.first, MIN_VIEW_NS);
        const span = Math.max(MIN_VIEW_NS, whole / 1e12, Math.min(to - from, whole * 1.5));
        const middle = Math.max(this.first, Math.min((from + to) / 2, this.last));

        Object.assign(this.view, {from: middle - span / 2, to: middle + span / 2});
        this.range.value = `${durationText(span)} from ${durationText(this.view.from)}`;
        if (this.canvas.isConnected)
            this.painter.paint();
    }

    /** @param {number} from @param {number} to shown with a margin */
    frame(from, to) {
        this.show(from - (to - from) / 40, to + (to - from) / 40);
    }

    showBreach() {
        const from = this.slowNs ? Math.max(this.first, -4 * this.slowNs) : this.first;

        this.frame(from, Math.min(this.last, 2 * this.slowNs));
    }

    /** @param {number} factor @param {number} pivot the time that stays in place */
    zoom(factor, pivot = this.view.chosen?.start ?? (this.view.from + this.view.to) / 2) {
        const {from, to} = this.view;
        const at = Math.max(from, Math.min(pivot, to));

        this.show(at - (at - from) / factor, at + (to - at) / factor);
    }

    /** @param {number} share of the view's width */
    pan(share) {
        const {from, to} = this.view;

        this.show(from + share * (to - from), to + share * (to - from));
    }

    /** @param {Bar|undefined} bar */
    choose(bar) {
        this.view.chosen = bar;
        this.status.textContent = bar ? barText(this.layout, bar) : "";
        this.pan(0);
    }

    /**
     * Chooses the next bar in time; at first, the slow one.
     * @param {number} step
     */
    step(step) {
        const {bars} = this.layout;
        const {from, to, chosen} = this.view;
        const bar = chosen ? bars[bars.indexOf(chosen) + step] ?? chosen
                           : bars.find(({style}) => style === "slow") ?? bars[bars.length - 1];

        if (bar && (bar.start > to || bar.end < from))
            this.pan((bar.start - from) / (to - from) - 0.5);
        if (bar)
            this.box.scrollTop = bar.y - MAX_TIMELINE_HEIGHT / 2;
        this.choose(bar);
    }

    /** @param {number} x @param {number} y within the canvas @returns {Bar|undefined} */
    barAt(x, y) {
        const miss = (/** @type {Bar} */ bar) =>
            Math.max(this.painter.x(bar.start) - x, x - this.painter.x(bar.end), 0);
        const row = y + this.view.top;

        return this.layout.bars
            .filter(
                (bar) => x > LANES.left && row >= bar.y && row < bar.y + LANES.row && miss(bar) < 5)
            .sort((a, b) => miss(a) - miss(b) || b.start - a.start)[0];
    }

    /** @param {KeyboardEvent} event */
    onKey(event) {
        /** @type {Record<string, () => void>} */
        const actions = {
            "+": () => this.zoom(2),
            "=": () => this.zoom(2),
            "-": () => this.zoom(0.5),
            "ArrowLeft": () => this.pan(-0.2),
            "ArrowRight": () => this.pan(0.2),
            "a": () => this.frame(this.first, this.last),
            "b": () => this.showBreach(),
            "n": () => this.step(1),
            "p": () => this.step(-1),
        };
        const action = event.ctrlKey || event.altKey || event.metaKey ? null : actions[event.key];

        if (action) {
            event.preventDefault();
            action();
        }
    }

    /**
     * The wheel scrolls the page until the timeline has the focus.
     * @param {WheelEvent} event
     */
    onWheel(event) {
        const {from, to} = this.view;
        const room = this.painter.width - LANES.left;

        if (event.offsetX < LANES.left || (!event.ctrlKey && document.activeElement !== this.box))
            return;
        event.preventDefault();
        if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
            this.pan(event.deltaX / room);
        else
            this.zoom(
                1.004 ** -event.deltaY, from + (event.offsetX - LANES.left) / room * (to - from));
    }

    /**
     * A drag pans, and a click chooses.
     * @param {PointerEvent} down
     */
    onPress(down) {
        let x = down.clientX;

        this.canvas.setPointerCapture(down.pointerId);
        this.canvas.onpointermove = (move) => {
            this.pan((x - move.clientX) / (this.painter.width - LANES.left));
            x = move.clientX;
        };
        this.canvas.onlostpointercapture = () => {
            this.canvas.onpointermove = null;
            if (Math.abs(x - down.clientX) < 3)
                this.choose(this.barAt(down.offsetX, down.offsetY));
        };
    }

    listen() {
        this.box.onkeydown = (event) => this.onKey(event);
        this.box.onscroll = () => {
            this.view.top = this.box.scrollTop;
            this.pan(0);
        };
        this.canvas.addEventListener("wheel", (event) => this.onWheel(event), {passive: false});
        this.canvas.addEventListener("repaint", () => this.pan(0));
        this.canvas.onpointerdown = (event) => this.onPress(event);
        addTip(this.canvas, (x, y) => {
            const bar = this.barAt(x, y);

            return bar ? barText(this.layout, bar) : "";
        });
    }
}

/** @param {Detail} detail @returns {string} what the timeline lacks */
function timelineRemarks({timeline, fields}) {
    const shown = timeline?.slices.length ?? 0;
    const total = timeline?.total ?? 0;

    return joined(
        " ",
        shown < total
            ? `Thinned to ${countText(shown)} of ${countText(total)} events: each probe's ` +
                "longest, those nearest to the breach, and an even share of the rest."
            : "",
        timeline?.damaged ? "The trace is damaged: this is the part that could be read." : "",
        asFields(fields.cause).states_truncated === true ? "Only the last thread states were kept."
                                                         : "",
        timeline ? "" : "This incident has no history.");
}

/** @param {Layout} layout @returns {HTMLElement} */
function timelineLegend({bars}) {
    /** @type {[string, string][]} */
    const entries = [["slow", "the breach"], ["flame", "its stages"], ["call", "calls"], ...STATES];

    return legend(entries.filter(([style]) => bars.some((bar) => bar.style === style)));
}

/** @param {Detail} detail @returns {?HTMLElement} */
function timelineSection(detail) {
    const layout = layOut(detail);

    if (!layout.bars.length)
        return section("Timeline", note(timelineRemarks(detail)));

    const slowNs = asNumber(detail.fields.duration_ns);
    const view = new TimelineView(layout, slowNs);
    const tools = html(
        "div", "tools", button("Zoom in", () => view.zoom(2)),
        button("Zoom out", () => view.zoom(0.5)),
        slowNs ? button("Breach", () => view.showBreach()) : null,
        button("All", () => view.frame(view.first, view.last)), view.range);

    return section(
        "Timeline", tools, view.box, view.status, timelineLegend(layout),
        note(timelineRemarks(detail)),
        note(
            "Click it, then: wheel or + − to zoom, drag or ← → to pan, n p to step " +
            "through events, b for the breach, a for all."));
}
