import {
  Activity,
  BookOpen,
  GitCompareArrows,
  HeartPulse,
  History,
  LayoutDashboard,
  ListTree,
  Radar,
  Radio,
  Rocket,
  Settings,
  ShieldCheck,
  Waypoints,
  Workflow,
} from "lucide-preact";

/** The sidebar: groups of pages, each with its path. */
export const SECTIONS = [
  {
    title: "",
    pages: [
      { path: "", label: "Overview", Icon: LayoutDashboard },
      { path: "lineage", label: "Lineage", Icon: Waypoints },
      { path: "pipelines", label: "Pipelines", Icon: Workflow },
      { path: "catalog", label: "Catalog", Icon: BookOpen },
    ],
  },
  {
    title: "Streams",
    pages: [
      { path: "sources", label: "Sources", Icon: Radio },
      { path: "topics", label: "Topics", Icon: ListTree },
      { path: "quality", label: "Quality", Icon: ShieldCheck },
      { path: "sensors", label: "Sensors", Icon: Radar },
    ],
  },
  {
    title: "Changes",
    pages: [
      { path: "plan", label: "Plan", Icon: GitCompareArrows },
      { path: "runs", label: "Runs", Icon: History },
      { path: "deployments", label: "Deployments", Icon: Rocket },
    ],
  },
  {
    title: "System",
    pages: [
      { path: "health", label: "Warehouse", Icon: HeartPulse },
      { path: "status", label: "Status", Icon: Activity },
      { path: "settings", label: "Settings", Icon: Settings },
    ],
  },
];
