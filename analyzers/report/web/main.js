// Starts the parts of the page.
import {startDetails} from "./details.js";
import {hideTooltip} from "./elements.js";
import {FlameGraph} from "./flame.js";
import {startHeader} from "./header.js";
import {startLoading} from "./loader.js";
import {startSource} from "./source.js";
import {startFollowing} from "./state.js";
import {LabelTable} from "./table.js";
import {TimelineView} from "./timeline.js";
import {listenToTimeline} from "./timeline_input.js";
import {startToolbar} from "./toolbar.js";

const table = new LabelTable();
startHeader();
startToolbar(() => table.enter());
listenToTimeline(new TimelineView());
new FlameGraph();
startDetails();
startSource();
startLoading();
addEventListener("wheel", hideTooltip, {passive: true});
startFollowing();
