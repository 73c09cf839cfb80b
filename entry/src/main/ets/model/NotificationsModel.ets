import { HomeNotification } from 'harmony-mcp';
import { Model } from './Model';

const MOST_SHOWN = 20;

export interface NotificationsView {
  notifications: HomeNotification[];
}

/** What routines have said, newest first, until the person dismisses it. */
export class NotificationsModel extends Model<NotificationsView> {
  private notifications: HomeNotification[] = [];

  view(): NotificationsView {
    return { notifications: this.notifications };
  }

  add(notification: HomeNotification): void {
    this.notifications = [notification].concat(this.notifications).slice(0, MOST_SHOWN);
    this.publish();
  }

  dismiss(id: string): void {
    this.notifications = this.notifications.filter((notification) => notification.id !== id);
    this.publish();
  }
}
