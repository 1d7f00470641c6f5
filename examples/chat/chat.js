const user = new URLSearchParams(location.search).get("user") || "ana";
const getElement = (id) => document.getElementById(id);
const getThreadID = () => location.hash.slice(1);
const buildURL = (path) => `/${path.map(encodeURIComponent).join("/")}?${new URLSearchParams({ user })}`;

// String children become text nodes, so no content is parsed as HTML.
function createElement(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Unchanged children are not replaced, so that a refresh does not discard a click or a selection.
function updateChildren(parent, children) {
  children.forEach((child, i) => {
    const existing = parent.children[i];
    if (!existing) parent.append(child);
    else if (!existing.isEqualNode(child)) existing.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastChild.remove();
}

async function fetchJSON(path, form) {
  const response = await fetch(buildURL(path), form && { method: "POST", body: new URLSearchParams(form) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const setStatus = (text) => (getElement("status").textContent = text);
const showError = (error) => setStatus(`Request failed: ${error.message}`);
const scrollToBottom = () => (getElement("scroll").scrollTop = getElement("scroll").scrollHeight);

function renderApproval(message, { toolCallId, status }) {
  const request = message.toolCalls.find(({ id }) => id === toolCallId);
  const createButton = (label, className, decision) => {
    const onclick = () => fetchJSON(["messages", message.id, "calls", toolCallId], { decision }).catch(showError);
    return createElement("button", { className, onclick }, label);
  };
  const controls = status === "pending"
    ? createElement("div", { className: "row" }, createButton("Approve", "primary", "approved"), createButton("Reject", "", "rejected"))
    : createElement("div", { className: "decision" }, status);
  return createElement("div", {}, createElement("code", {}, `${request.name} ${JSON.stringify(request.input)}`), controls);
}

function renderMessage(message) {
  const approvals = (message.approvals ?? []).map((approval) => renderApproval(message, approval));
  return createElement("div", { id: `message-${message.id}`, className: `message ${message.role}` }, message.content, ...approvals);
}

function renderThread({ id, title, lastMessagePreview }) {
  return createElement("a", { href: `#${id}`, ariaCurrent: id === getThreadID() }, lastMessagePreview ?? title);
}

// EventSource reconnects automatically, and sends the last offset as Last-Event-ID.
let subscription = {};
function followRun(runID) {
  if (runID === subscription.runID) return;
  subscription.source?.close();
  getElement("live").replaceChildren();
  const source = runID && new EventSource(buildURL(["runs", runID, "reply"]));
  subscription = { runID, source };
  if (!source) return;
  source.onopen = () => setStatus("");
  source.onerror = () => setStatus(source.readyState === source.CLOSED ? "The reply stream was closed. Reload the page." : "Reconnecting…");
  source.onmessage = ({ data }) => {
    const text = JSON.parse(data);
    if (text === "") refreshPage();
    else getElement("live").append(text);
    scrollToBottom();
  };
  source.addEventListener("end", () => {
    source.close();
    refreshPage();
  });
}

let refreshCount = 0;
async function refreshPage() {
  const refreshNumber = ++refreshCount;
  try {
    const thread = getThreadID() ? await fetchJSON(["threads", getThreadID()]) : {};
    const { threads, used, quota } = await fetchJSON(["users", user]);
    if (refreshNumber !== refreshCount) return;
    getElement("quota").textContent = `${used} of ${quota} tokens used today`;
    updateChildren(getElement("threads"), (threads ?? []).map(renderThread));
    updateChildren(getElement("messages"), (thread.messages ?? []).map(renderMessage));
    getElement("send").disabled = Boolean(thread.activeRunId);
    followRun(thread.activeRunId);
    scrollToBottom();
  } catch (error) {
    showError(error);
  }
}

getElement("composer").onsubmit = async (event) => {
  event.preventDefault();
  getElement("send").disabled = true;
  setStatus("");
  try {
    if (!getThreadID()) history.pushState(null, "", `#${await fetchJSON(["users", user, "threads"], {})}`);
    await fetchJSON(["threads", getThreadID(), "messages"], { text: getElement("text").value });
    getElement("text").value = "";
    refreshPage();
  } catch (error) {
    showError(error);
    getElement("send").disabled = false;
  }
};

onhashchange = () => {
  setStatus("");
  refreshPage();
};
getElement("user").value = user;
refreshPage();
