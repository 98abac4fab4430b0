/** A view's line to Python: messages both ways, and whether Python is still there. */

import type { Kernel, KernelMessage } from "@jupyterlab/services";
import type { Listener, Model, Picture, Stub } from "./registry";

const AGAIN = "Run its cell again for a live view.";
const GONE = `This view has ended: its kernel was restarted or shut down. ${AGAIN}`;
const CLOSED = `This view has ended: Python has closed it. ${AGAIN}`;
const PARTED =
  "This view has ended: its notebook has left the kernel. If that still runs, reload the page.";
const OFFLINE = "This view has lost its connection to Python, and is waiting for it to come back.";
const ENDINGS = ["starting", "restarting", "autorestarting", "terminating", "dead"];

/** ipywidgets' own model, of which anywidget shows only a part. Not every front end has these. */
interface WidgetModel {
  comm_live?: boolean;
  comm?: { jsServicesComm?: Kernel.IComm };
}

interface Manager {
  kernel?: Kernel.IKernelConnection | null;
  get_model(id: string): Promise<WidgetModel>;
}

export class Connection {
  readonly model: Model;
  readonly kernel?: Kernel.IKernelConnection;
  /** Why Python cannot be reached, if it cannot. */
  problem: string | null = null;
  /** A view sets this to tell what is on screen. Null means that Python's last picture is right. */
  picture: () => Picture | null = () => null;
  private readonly events = new EventTarget();
  private readonly listeners: Listener<never>[] = [];
  private readonly channel?: BroadcastChannel;

  static async open(stub: Stub): Promise<Connection> {
    const manager = stub.model.widget_manager as Manager;
    const widget = await manager.get_model(stub.model.get("_key") as string);
    return new Connection(stub, widget, manager.kernel ?? undefined);
  }

  private constructor(
    private readonly stub: Stub,
    private readonly widget: WidgetModel,
    kernel?: Kernel.IKernelConnection,
  ) {
    [this.model, this.kernel] = [stub.model, kernel];
    const channel = this.model.get("_channel") as string;
    if (channel) this.channel = new BroadcastChannel(channel);
    // A model that was read from a saved notebook has never had a kernel.
    const check = () => widget.comm_live === false && this.change(GONE);
    check();
    this.model.on("comm_live_update", check);
    stub.closed.addEventListener("abort", () => this.change(CLOSED));
    if (kernel?.statusChanged) this.follow(kernel);
  }

  /** It is also the id of the view's widget and comm. */
  get key(): string {
    return this.model.get("_key") as string;
  }

  get isLost(): boolean {
    return this.problem !== null;
  }

  /** Lost for good. */
  get hasEnded(): boolean {
    return this.isLost && this.problem !== OFFLINE;
  }

  /** Calls `act` whenever Python is lost or comes back. */
  onChange(act: () => void, signal?: AbortSignal): void {
    this.events.addEventListener("change", act, { signal });
  }

  listen<Message>(listener: Listener<Message>): void {
    this.listeners.push(listener);
  }

  /** Pass on Python's messages, from the first. The view has had its chance to listen by now. */
  start(onPicture: (picture: Picture) => void): void {
    this.stub.listen((message: { _picture?: Picture }, buffers) => {
      if (message._picture) onPicture(message._picture);
      else for (const listener of this.listeners) listener(message as never, buffers);
    });
  }

  /** While Python is lost, a message is dropped. */
  send(content: object): void {
    if (this.isLost) return;
    const comm = this.widget.comm?.jsServicesComm;
    if (this.channel) {
      // JupyterLite holds ordinary messages back until the cell ends.
      this.channel.postMessage(JSON.stringify({ key: this.key, content }));
    } else if (comm) {
      // JupyterLab would keep each message until the kernel says "idle", which a busy one does not.
      comm.send({ method: "custom", content: content as never }).dispose();
    } else {
      this.model.send(content);
    }
  }

  /** ipywidgets tells only of a restart that was asked for in this page. JupyterLab knows more. */
  private follow(kernel: Kernel.IKernelConnection): void {
    const onStatus = () => {
      if (ENDINGS.includes(kernel.status)) this.change(GONE);
      else if (kernel.isDisposed) this.change(PARTED);
    };
    const onMessage = (_: unknown, { header }: KernelMessage.IIOPubMessage) => {
      if (header.msg_type === "shutdown_reply") this.change(GONE);
    };
    const onConnection = async () => {
      this.change(kernel.connectionStatus === "connected" ? null : OFFLINE);
      if (this.isLost) return;
      // It may have been restarted meanwhile.
      const reply = await kernel.requestCommInfo({}).catch(() => undefined);
      if (reply?.content.status === "ok" && !(this.key in reply.content.comms)) this.change(GONE);
    };
    kernel.statusChanged.connect(onStatus);
    kernel.disposed.connect(onStatus);
    kernel.iopubMessage.connect(onMessage);
    kernel.connectionStatusChanged.connect(onConnection);
    this.onChange(() => {
      if (!this.hasEnded) return;
      kernel.statusChanged.disconnect(onStatus);
      kernel.disposed.disconnect(onStatus);
      kernel.iopubMessage.disconnect(onMessage);
      kernel.connectionStatusChanged.disconnect(onConnection);
    });
  }

  private change(problem: string | null): void {
    if (this.hasEnded || problem === this.problem) return;
    this.problem = problem;
    if (this.hasEnded) this.channel?.close();
    this.events.dispatchEvent(new Event("change"));
  }
}
