// The flame graph of an incident's samples. Callers stand above what they call.

const FLAME_ROW = 22;

/** @typedef {{name: string, style: string, count: number, callees: Map<string, Flame>}} Flame */

/**
 * @param {Flame} caller
 * @param {string} name
 * @param {string} style
 * @param {number} count
 * @returns {Flame}
 */
function addCallee(caller, name, style, count) {
    const callee = caller.callees.get(name) ?? {name, style, count: 0, callees: new Map()};

    caller.callees.set(name, callee);
    callee.count += count;
    return callee;
}

/** @param {Detail} detail @returns {Flame[]} a tree for each thread */
function flameTrees({profile, timeline}) {
    /** @type {Flame} */
    const root = {name: "", style: "", count: 0, callees: new Map()};

    for (const stack of profile.stacks) {
        const thread = nameAndId(timeline?.threads[stack.tid], stack.tid) || "the slow thread";
        const title = stack.holder ? `${thread}, which held the mutex` : thread;
        let flame = addCallee(root, title, "thread", stack.count);

        for (const frame of framesOf(profile, stack).slice(0, 256).reverse())
            flame = addCallee(flame, functionText(frame), "", stack.count);
        if (stack.syscall)
            addCallee(flame, `blocked in ${stack.syscall}`, "wait", stack.count);
    }
    return [...root.callees.values()];
}

/**
 * A click on a box widens it to the whole graph; its callers stay above it, to go back by.
 * @param {HTMLElement} graph
 * @param {Flame[]} path from the thread to the box that is widened
 */
function drawFlames(graph, path) {
    const total = path[0]?.count ?? 1;
    const shown = path[path.length - 1]?.count ?? 1;
    let rows = 0;

    /** @param {Flame} flame @param {Flame[]} callers @param {number} left in samples */
    function draw(flame, callers, left) {
        const own = [...callers, flame];
        const next = path[own.length];
        const box = button(flame.name, () => {
            drawFlames(graph, own);
            graph.querySelectorAll("button")[callers.length]?.focus();
        });

        box.className = flame.style;
        box.title =
            `${flame.name}: ${counted(flame.count, "sample")} (${percentText(flame.count, total)})`;
        box.style.left = `${100 * left / shown}%`;
        box.style.width = `${100 * Math.min(1, flame.count / shown)}%`;
        box.style.top = `${callers.length * FLAME_ROW}px`;
        graph.append(box);
        rows = Math.max(rows, own.length);
        for (const callee of next ? [next]
                                  : [...flame.callees.values()].sort((a, b) => b.count - a.count)) {
            draw(callee, own, left);
            left += callee.count;
        }
    }

    graph.replaceChildren();
    if (path[0])
        draw(path[0], [], 0);
    graph.style.height = `${rows * FLAME_ROW}px`;
}

/** @param {Detail} detail @returns {HTMLElement[]} */
function flameGraphs(detail) {
    return flameTrees(detail).map((tree) => {
        const graph = html("div", "flames");

        drawFlames(graph, [tree]);
        return graph;
    });
}
