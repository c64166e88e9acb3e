// Paints a timeline onto a canvas. Only the part that is scrolled into view is painted.

/** Beyond this many in view, only the arrows of the slow and the chosen operation are drawn. */
const MAX_ARROWS = 40;

/** @typedef {{from: number, to: number, top: number, chosen?: Bar}} Viewport */

class Painter {
    /** @param {HTMLCanvasElement} canvas @param {Layout} layout @param {Viewport} view */
    constructor(canvas, layout, view) {
        this.canvas = canvas;
        this.layout = layout;
        this.view = view;
        this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
        this.width = 0;
        /** @type {Map<string, string>} */
        this.colours = new Map();
    }

    /** @param {number} time @returns {number} */
    x(time) {
        const {from, to} = this.view;
        const x = LANES.left + (time - from) / (to - from) * (this.width - LANES.left);

        return Math.max(LANES.left - 20, Math.min(x, this.width + 20));
    }

    /** @param {string} name of a variable of style.css */
    use(name) {
        const colour =
            this.colours.get(name) ?? getComputedStyle(this.canvas).getPropertyValue(`--${name}`);

        this.colours.set(name, colour);
        this.pen.fillStyle = this.pen.strokeStyle = colour;
    }

    /** @param {string} text @param {number} x @param {number} y @param {number} room */
    write(text, x, y, room) {
        const fitting = Math.floor(room / this.pen.measureText("0").width);

        this.pen.fillText(text.length > fitting ? `${text.slice(0, fitting - 1)}…` : text, x, y);
    }

    /**
     * @param {number} left
     * @param {number} top
     * @param {() => void} paint works on scrolled lanes
     */
    clipped(left, top, paint) {
        this.pen.save();
        this.pen.beginPath();
        this.pen.rect(left, top, this.width, this.canvas.clientHeight);
        this.pen.clip();
        this.pen.translate(0, -this.view.top);
        paint();
        this.pen.restore();
    }

    paintRuler() {
        const {from, to} = this.view;
        const digits = 3 + Math.ceil(Math.log10(Math.max(-from, to) / (to - from) + 1));

        for (const time of roundSteps(from, to, Math.ceil(this.width / 110))) {
            const text = time ? durationText(time, Math.min(digits, 15)) : "0";

            this.use("line");
            this.pen.fillRect(Math.round(this.x(time)), 6, 1, this.canvas.clientHeight);
            this.use("dim");
            if (this.x(time) + 5 + this.pen.measureText(text).width < this.width)
                this.pen.fillText(text, this.x(time) + 5, 14);
        }
    }

    paintLanes() {
        for (const {name, top} of this.layout.lanes.values()) {
            this.use("line");
            this.pen.fillRect(0, top, this.width, 1);
            this.use("text");
            this.write(name, 8, top + 15, LANES.left - 10);
        }
    }

    /** @param {Bar} bar */
    paintBar(bar) {
        const left = this.x(bar.start);
        const width = Math.max(bar.style === "slow" ? 3 : 1.5, this.x(bar.end) - left - 1);
        const labelled = Math.max(left, LANES.left) + 4;

        this.use(bar.style === "point" ? "usual" : bar.style);
        if (bar.style === "point")
            this.pen.fillRect(left - 1, bar.y + 4, 3, LANES.row - 9);
        else
            this.pen.fillRect(left, bar.y + 1, width, LANES.row - 2);
        if (left + width - labelled > 40) {
            const text = joined("  ", bar.name, durationText(bar.end - bar.start), bar.details);

            this.use(["call", "lap", "flame"].includes(bar.style) ? "text" : "card");
            this.write(text, labelled, bar.y + LANES.row / 2 + 1, left + width - labelled - 2);
        }
    }

    /**
     * From where an operation began, on another thread, to its bar.
     * @param {Bar} bar
     */
    paintArrow(bar) {
        const x = this.x(bar.start);
        const from = (this.layout.lanes.get(bar.beganTid)?.top ?? 0) + (LANES.gap + LANES.row) / 2;
        const direction = Math.sign(bar.y - from);
        const to = bar.y + (direction > 0 ? 1 : LANES.row - 1);

        this.use(bar.style === "slow" ? "slow" : (bar === this.view.chosen ? "text" : "usual"));
        this.pen.fillRect(x - 0.5, from, 1, to - from);
        this.pen.beginPath();
        this.pen.arc(x, from, 2.5, 0, 2 * Math.PI);
        this.pen.moveTo(x, to);
        this.pen.lineTo(x - 3.5, to - 7 * direction);
        this.pen.lineTo(x + 3.5, to - 7 * direction);
        this.pen.fill();
    }

    paintBars() {
        const {from, to, chosen} = this.view;
        const visible = this.layout.bars.filter((bar) => bar.end >= from && bar.start <= to);
        const slow = visible.filter((bar) => bar.style === "slow");
        const crossing = visible.filter((bar) => bar.beganTid !== bar.tid);
        /** @type {Map<number, number>} */
        const painted = new Map(); // how far each row is covered

        this.use("slow-tint");
        for (const {start, end} of slow)
            this.pen.fillRect(this.x(start), 0, this.x(end) - this.x(start), this.layout.height);
        for (const bar of visible) {
            if (this.x(bar.end) >= (painted.get(bar.y) ?? 0) + 0.5) {
                painted.set(bar.y, this.x(bar.end));
                this.paintBar(bar);
            }
        }
        slow.forEach((bar) => this.paintBar(bar));
        crossing
            .filter(
                (bar) => crossing.length <= MAX_ARROWS || bar === chosen || bar.style === "slow")
            .forEach((bar) => this.paintArrow(bar));
        this.use("slow");
        if (!this.layout.bars.some((bar) => bar.style === "slow"))
            this.pen.fillRect(this.x(0), 0, 1.5, this.layout.height);
        this.use("text");
        if (chosen)
            this.pen.strokeRect(
                this.x(chosen.start) - 2, chosen.y, this.x(chosen.end) - this.x(chosen.start) + 4,
                LANES.row);
    }

    paint() {
        this.width = this.canvas.clientWidth;
        this.canvas.width = this.width * devicePixelRatio;
        this.canvas.height = this.canvas.clientHeight * devicePixelRatio;
        this.colours.clear();
        this.pen.scale(devicePixelRatio, devicePixelRatio);
        this.pen.font = `11px ${getComputedStyle(this.canvas).fontFamily}`;
        this.pen.textBaseline = "middle";
        this.paintRuler();
        this.clipped(0, LANES.top, () => this.paintLanes());
        this.clipped(LANES.left, LANES.top, () => this.paintBars());
    }
}
