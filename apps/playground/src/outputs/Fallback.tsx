import { Component } from "react";
import type { ReactNode } from "react";

interface Props {
  /** The children get another try when this changes. */
  subject: unknown;
  instead: ReactNode;
  children: ReactNode;
}

interface State {
  subject: unknown;
  failed: boolean;
}

/** Keeps a malformed output, or a script that failed to load, from taking the notebook down. */
export class Fallback extends Component<Props, State> {
  override state: State = { subject: this.props.subject, failed: false };

  static getDerivedStateFromError(): Partial<State> {
    return { failed: true };
  }

  static getDerivedStateFromProps({ subject }: Props, state: State): State | null {
    return subject === state.subject ? null : { subject, failed: false };
  }

  override render(): ReactNode {
    return this.state.failed ? this.props.instead : this.props.children;
  }
}
