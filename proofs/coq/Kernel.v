(* What the kernel's terms mean in Coq's standard library, and lemmas for replaying its rules. *)

Require Export Reals Lra.
Require Import Classical.
Open Scope R_scope.

(* A natural number as a real, in a form that computes. *)
Fixpoint real (n : nat) : R := match n with O => 0 | S m => real m + 1 end.

(* f 0 + ... + f (n - 1) *)
Fixpoint total (n : nat) (f : nat -> R) : R := match n with O => 0 | S m => total m f + f m end.

Lemma real_INR n : real n = INR n.
Proof. induction n as [|n IH]; [reflexivity | rewrite S_INR; simpl; now rewrite IH]. Qed.

Lemma real_le m n : real m <= real n <-> (m <= n)%nat.
Proof. rewrite !real_INR; split; [apply INR_le | apply le_INR]. Qed.

Lemma real_lt m n : real m < real n <-> (m < n)%nat.
Proof. rewrite !real_INR; split; [apply INR_lt | apply lt_INR]. Qed.

(* The axioms. The export states each one, and proves it with the tactic of its name. *)

Ltac by_and_intro := tauto.
Ltac by_and_left := tauto.
Ltac by_and_right := tauto.
Ltac by_or_left := tauto.
Ltac by_or_right := tauto.
Ltac by_or_cases := tauto.
Ltac by_double_negation := apply NNPP.
Ltac by_equal_reals := now intros <-.
Ltac by_equal_naturals := rewrite !real_INR; intros same; apply INR_eq in same; now rewrite same.
Ltac by_induction := intros; now apply nat_ind.
Ltac by_natural_nonnegative := rewrite real_INR; apply pos_INR.
Ltac by_natural_discrete := rewrite real_lt, real_le; trivial.
Ltac by_sum_empty := reflexivity.
Ltac by_sum_next := reflexivity.
Ltac by_trichotomy := apply Rtotal_order.
Ltac by_product_positive := apply Rmult_lt_0_compat.
Ltac by_inverse := apply Rinv_r.
Ltac by_exp_add := apply exp_plus.
Ltac by_exp_above_line := apply exp_ineq1_le.
Ltac by_exp_log := apply exp_ln.
Ltac by_square_root := split; [apply sqrt_pos | now apply sqrt_sqrt].

(* The rule "linear" multiplies equations by terms. *)
Lemma multiple (c : R) {a b : R} : a = b -> c * a = c * b.
Proof. now intros ->. Qed.

(* The rule "monotone". *)

Definition slope (f : R -> R) (x d : R) := derivable_pt_lim f x d.

Lemma rises (f d : R -> R) a b :
  a <= b -> (forall x, a <= x -> x <= b -> slope f x (d x) /\ 0 <= d x) -> f a <= f b.
Proof.
  intros [less | ->] H; [| apply Rle_refl].
  destruct (MVT_cor2 f d a b less) as [c [mean inside]]; [intros c Hc; apply H; lra |].
  assert (0 <= d c * (b - a)) by (apply Rmult_le_pos; [apply H |]; lra). lra.
Qed.

Lemma slope_constant x c : slope (fun _ => c) x 0.
Proof. apply derivable_pt_lim_const. Qed.

Lemma slope_variable x : slope (fun y => y) x 1.
Proof. apply derivable_pt_lim_id. Qed.

Lemma slope_plus {f g x u v} : slope f x u -> slope g x v -> slope (fun y => f y + g y) x (u + v).
Proof. apply (derivable_pt_lim_plus f g). Qed.

Lemma slope_times {f g x u v} :
  slope f x u -> slope g x v -> slope (fun y => f y * g y) x (u * g x + f x * v).
Proof. apply (derivable_pt_lim_mult f g). Qed.

Lemma slope_neg {f x u} : slope f x u -> slope (fun y => - f y) x (- u).
Proof. apply (derivable_pt_lim_opp f). Qed.

Lemma slope_exp {f x u} : slope f x u -> slope (fun y => exp (f y)) x (exp (f x) * u).
Proof. intros H. apply (derivable_pt_lim_comp f exp); [exact H | apply derivable_pt_lim_exp]. Qed.

Lemma slope_log {f x u} : slope f x u -> 0 < f x -> slope (fun y => ln (f y)) x (u * / f x).
Proof.
  intros H positive. rewrite Rmult_comm.
  apply (derivable_pt_lim_comp f ln); [exact H | now apply derivable_pt_lim_ln].
Qed.

Lemma slope_sqrt {f x u} : slope f x u -> 0 < f x -> slope (fun y => sqrt (f y)) x (u * / (2 * sqrt (f x))).
Proof.
  intros H positive. rewrite Rmult_comm.
  apply (derivable_pt_lim_comp f sqrt); [exact H | now apply derivable_pt_lim_sqrt].
Qed.

Lemma slope_inv {f x u} : slope f x u -> f x <> 0 -> slope (fun y => / f y) x (- (/ f x * / f x) * u).
Proof.
  intros H nonzero.
  apply (derivable_pt_lim_ext (fct_cte 1 / f)%F); [intros y; apply Rmult_1_l |].
  replace (- (/ f x * / f x) * u) with ((0 * f x - u * fct_cte 1 x) / (f x)²)
    by (unfold fct_cte, Rsqr; now field).
  now apply derivable_pt_lim_div; [apply derivable_pt_lim_const | |].
Qed.
