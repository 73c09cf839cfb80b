import { UIAbility } from '@kit.AbilityKit';
import { window } from '@kit.ArkUI';
import { APP_MODEL, AppModel } from '../model/AppModel';
import { failure, log } from '../platform/Device';

/** Owns the model, and with it the bridge, for the life of the app. */
export default class EntryAbility extends UIAbility {
  private model?: AppModel = undefined;

  onCreate(): void {
    this.model = new AppModel(this.context);
    AppStorage.setOrCreate(APP_MODEL, this.model);
  }

  onWindowStageCreate(stage: window.WindowStage): void {
    this.open(stage);
  }

  onForeground(): void {
    this.model?.resume();
  }

  async onDestroy(): Promise<void> {
    await this.model?.stop();
  }

  private async open(stage: window.WindowStage): Promise<void> {
    try {
      // The permission dialogue needs a page to appear over.
      await stage.loadContent('pages/Index');
      // A dark screen suspends the app, and with it every device on this board.
      await Promise.all([this.model?.start(), stage.getMainWindowSync().setWindowKeepScreenOn(true)]);
    } catch (thrown) {
      log(failure('opening the window', thrown).message);
    }
  }
}
