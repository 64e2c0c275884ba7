import type { LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";

interface Props extends ComponentProps<"button"> {
  icon: LucideIcon;
  label: string;
  /** Shows the label beside the icon, where there is room. */
  labelled?: boolean;
}

export function IconButton({
  icon: Icon,
  label,
  labelled,
  className = "",
  ...rest
}: Props): ReactNode {
  return (
    <button className={`button ${className}`} aria-label={label} title={label} {...rest}>
      <Icon />
      {labelled && <span className="label">{label}</span>}
    </button>
  );
}
